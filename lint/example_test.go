package lint_test

import (
	"fmt"
	"log"

	"golang.org/x/tools/go/analysis"

	"github.com/lockstep/lockstep/lint"
)

// The analyzer can join others in any driver, such as a project's own
// multichecker.Main(analyzers...).
func Example() {
	analyzers := []*analysis.Analyzer{lint.Analyzer}
	if err := analysis.Validate(analyzers); err != nil {
		log.Fatal(err)
	}
	fmt.Println(analyzers)
	// Output: [lockstep]
}
