package report

import (
	"bytes"
	"go/ast"
	"go/token"
	"regexp"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

const ignoreDirective = "//lockstep:ignore"

var ignoreAsTyped = regexp.MustCompile(`(?i)^//\s*lockstep:\s*ignore(:|\s|$)`)

// Ignored returns the lines that ignore comments cover, and reports each comment that lacks a reason.
func Ignored(pass *analysis.Pass) (ignored []ir.Lines) {
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				directive := ignoreAsTyped.FindString(comment.Text)
				reason, _, _ := strings.Cut(comment.Text[len(directive):], "// ")
				switch {
				case directive == "":
				case strings.TrimSpace(reason) == "":
					pass.Report(analysis.Diagnostic{Pos: comment.Pos(), Category: "ignore", Message: ignoreDirective + " needs a reason: say why replicas cannot differ here"})
				default:
					ignored = append(ignored, covered(pass, file, group, comment))
				}
			}
		}
	}
	return ignored
}

func covered(pass *analysis.Pass, file *ast.File, group *ast.CommentGroup, comment *ast.Comment) ir.Lines {
	at := pass.Fset.Position(comment.Pos())
	lines := ir.Lines{File: at.Filename, First: at.Line, Last: at.Line}
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && (fn.Doc == group || pass.Fset.Position(fn.Pos()).Line == at.Line) {
			lines.Last = pass.Fset.Position(fn.End()).Line
			return lines
		}
	}
	if standsAlone(pass, at) {
		lines.Last = pass.Fset.Position(group.End()).Line + 1
	}
	return lines
}

func standsAlone(pass *analysis.Pass, at token.Position) bool {
	source, err := pass.ReadFile(at.Filename)
	return err == nil && at.Offset <= len(source) && len(bytes.TrimSpace(source[at.Offset-at.Column+1:at.Offset])) == 0
}
