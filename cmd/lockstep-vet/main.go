// Lockstep-vet reports code that can make the replicas of a service differ.
//
//	lockstep-vet [-fix] [-diff] [-json] [-tags LIST] [PACKAGES]
//	go vet -vettool=$(which lockstep-vet) PACKAGES
//
// Run alone, it has go vet call it back for each package, and so shares the
// build cache. It exits with 1 if it finds a fault or no service, and with 2 if
// it cannot check.
package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/lockstep/lockstep/lint"
)

func main() {
	args := os.Args[1:]
	if calledByGoVet(args) {
		if err := reportOnImports(args); err != nil {
			fmt.Fprintln(os.Stderr, "lockstep-vet:", err)
			os.Exit(exitFailed)
		}
		unitchecker.Main(lint.Analyzer)
	}
	os.Exit(runAlone(args, os.Stdout, os.Stderr))
}

func calledByGoVet(args []string) bool {
	if len(args) == 0 {
		return false
	}
	last := args[len(args)-1]
	return last == "-flags" || strings.HasPrefix(last, "-V=") || strings.HasSuffix(last, ".cfg")
}
