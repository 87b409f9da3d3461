package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// reportOnImports edits the work order from go vet, so that a package of the
// user's is reported on even when it is only imported.
//
// Otherwise naming just main would hide the faults of the service that it runs.
// Worse, go vet caches a run for facts under the same key as a full one, so the
// package would also look clean when it is named later.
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
	var config map[string]any
	if err := json.Unmarshal(data, &config); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	module, _ := config["ModulePath"].(string)
	version, _ := config["ModuleVersion"].(string)
	if config["VetxOnly"] != true || module == "" || version != "" {
		return nil
	}
	config["VetxOnly"] = false
	if data, err = json.Marshal(config); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
