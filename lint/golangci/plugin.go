// Package golangci registers the determinism analyzer as the golangci-lint
// module plugin "lockstep". Name it as the plugin's import in .custom-gcl.yml.
package golangci

import (
	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/lockstep/lockstep/lint"
)

func init() {
	register.Plugin(lint.Analyzer.Name, func(any) (register.LinterPlugin, error) { return plugin{}, nil })
}

type plugin struct{}

func (plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	return []*analysis.Analyzer{lint.Analyzer}, nil
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }
