// Package scaffold makes a new module with a small service in it. The files are
// those of the folder starter, which is built, linted and tested like any other.
package scaffold

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

const (
	lockstep  = "github.com/lockstep/lockstep"
	goVersion = "1.27.0"
)

//go:embed all:starter
var starter embed.FS

// Write fills dir, which is missing or empty, with a module. An empty name is taken from dir.
func Write(dir, name string) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if name = strings.TrimSpace(name); name == "" {
		name = "example.com/" + strings.Join(strings.Fields(strings.ToLower(filepath.Base(absolute))), "-")
	}
	if err := module.CheckImportPath(name); err != nil {
		return fmt.Errorf("%w: name the module with --module", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") || entry.Name() == ".gitignore" {
			return fmt.Errorf("%s holds %q: choose a new or empty directory", dir, entry.Name())
		}
	}
	info, _ := debug.ReadBuildInfo()
	goMod, err := goModFor(name, info)
	if err != nil {
		return err
	}
	files, _ := fs.Sub(starter, "starter") // the name is valid
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o666)
}

// goModFor requires the Lockstep that this binary was built from: a published version, or else the clone.
func goModFor(name string, info *debug.BuildInfo) ([]byte, error) {
	file := &modfile.File{}
	err := errors.Join(file.AddModuleStmt(name), file.AddGoStmt(goVersion), file.AddTool(lockstep+"/cmd/lockstep"), file.AddTool(lockstep+"/cmd/lockstep-vet"))
	if info != nil && info.Main.Path == lockstep && info.Main.Sum != "" {
		err = errors.Join(err, file.AddRequire(lockstep, info.Main.Version))
	} else {
		_, here, _, _ := runtime.Caller(0)
		clone := filepath.Join(here, "..", "..", "..")
		if _, missing := os.Stat(filepath.Join(clone, "go.mod")); missing != nil || !filepath.IsAbs(clone) {
			return nil, fmt.Errorf("this binary was built from a clone that is not here: install it with 'go install %s/cmd/lockstep@latest'", lockstep)
		}
		err = errors.Join(err, file.AddRequire(lockstep, "v0.0.0"), file.AddReplace(lockstep, "", clone, ""))
	}
	return modfile.Format(file.Syntax), err
}

// UsesClone reports whether the module in dir takes Lockstep from a clone, and so builds only on this machine.
func UsesClone(dir string) bool {
	goMod, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // Write has just made it
	return strings.Contains(string(goMod), "\nreplace ")
}

// Fetch has the go command download what the module in dir needs.
func Fetch(ctx context.Context, dir string, progress io.Writer) error {
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir, tidy.Stderr = dir, progress
	if err := tidy.Run(); err != nil {
		return fmt.Errorf("the files are written, but 'go mod tidy' failed (%w): run it again in %s", err, dir)
	}
	return nil
}
