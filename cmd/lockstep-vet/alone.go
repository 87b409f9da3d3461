package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/lint"
)

// The exit codes.
const (
	exitClean = iota
	exitFaults
	exitFailed
)

type options struct {
	fix, diff, json bool
	tags            string
	packages        []string
}

type diagnostic struct {
	Category string `json:"category"`
	Position string `json:"posn"`
	Message  string `json:"message"`
}

func runAlone(args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("lockstep-vet", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.BoolVar(&o.fix, "fix", false, "apply the suggested fixes, then report what is left")
	flags.BoolVar(&o.diff, "diff", false, "print the suggested fixes as a patch, and change nothing")
	flags.BoolVar(&o.json, "json", false, "print the reports as a JSON array")
	flags.StringVar(&o.tags, "tags", "", "a comma-separated `list` of build tags")
	flags.Usage = func() {
		fmt.Fprintf(stderr, "lockstep-vet: %s\n\nUsage: lockstep-vet [flags] [packages]\n\n", lint.Analyzer.Doc)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return exitClean
	} else if err != nil {
		return exitFailed
	}
	o.packages = flags.Args()

	code, err := o.run(stdout, stderr)
	if err != nil {
		fmt.Fprintln(stderr, "lockstep-vet:", err)
	}
	return code
}

func (o options) run(stdout, stderr io.Writer) (code int, err error) {
	if o.diff {
		_ = o.vet(stdout, stderr, "-fix", "-diff") // it fails whenever there is a patch; the check below finds real failures
	} else if o.fix {
		if err := o.vet(stdout, stderr, "-fix"); err != nil {
			return exitFailed, err
		}
	}
	all, err := o.check(stderr)
	if err != nil {
		return exitFailed, err
	}
	faults := slices.DeleteFunc(slices.Clone(all), func(d diagnostic) bool { return d.Category == lint.CategoryService })
	if err := o.print(faults, stdout, stderr); err != nil {
		return exitFailed, err
	}
	switch {
	case len(faults) == len(all):
		return exitFaults, errors.New("found no service, so nothing was checked: name the packages that declare or construct one, such as ./... from the module's root")
	case len(faults) > 0:
		return exitFaults, nil
	}
	return exitClean, nil
}

func (o options) check(stderr io.Writer) ([]diagnostic, error) {
	var out bytes.Buffer
	if err := o.vet(&out, stderr, "-json", "-"+lint.Analyzer.Name+".services"); err != nil {
		return nil, err
	}
	return parse(&out)
}

func (o options) vet(stdout, stderr io.Writer, flags ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if o.tags != "" {
		flags = append(flags, "-tags="+o.tags)
	}
	command := exec.Command("go", slices.Concat([]string{"vet", "-vettool=" + self}, flags, o.packages)...)
	command.Stdout, command.Stderr = stdout, stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("go vet: %w", err)
	}
	return nil
}

// parse reads go vet's output, which is one JSON object for each package.
func parse(r io.Reader) ([]diagnostic, error) {
	byPackage := map[string]map[string]json.RawMessage{}
	for decoder := json.NewDecoder(r); decoder.More(); {
		if err := decoder.Decode(&byPackage); err != nil {
			return nil, fmt.Errorf("read the output of go vet: %w", err)
		}
	}
	all := []diagnostic{}
	for _, pkg := range slices.Sorted(maps.Keys(byPackage)) {
		var found []diagnostic
		if raw := byPackage[pkg][lint.Analyzer.Name]; json.Unmarshal(raw, &found) != nil {
			return nil, fmt.Errorf("check %s: %s", pkg, raw)
		}
		all = append(all, found...)
	}
	return all, nil
}

func (o options) print(faults []diagnostic, stdout, stderr io.Writer) error {
	if o.json {
		return json.NewEncoder(stdout).Encode(faults)
	}
	dir, err := os.Getwd()
	for _, d := range faults {
		fmt.Fprintf(stderr, "%s: %s\n", strings.TrimPrefix(d.Position, dir+string(filepath.Separator)), d.Message)
	}
	return err
}
