package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// reportOnImports edits the work order from go vet, so that a package of the
// user's is reported on even when it is only imported.
//
// Otherwise naming just main would hide the faults of the service that it runs.
func reportOnImports(args []string) error {
	path := args[len(args)-1]
	fixing := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-fix") })
	if !strings.HasSuffix(path, ".cfg") || fixing {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var config struct {
		Module   *analysis.Module
		VetxOnly bool
		Rest     jsontext.Value `json:",embed"`
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	if !config.VetxOnly || config.Module == nil || config.Module.Path == "" || config.Module.Version != "" {
		return nil
	}
	config.VetxOnly = false
	if data, err = json.Marshal(config); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
