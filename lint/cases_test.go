package lint_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"
	"golang.org/x/tools/txtar"

	"github.com/lockstep/lockstep/lint"
)

// A case is the body of a message handler, then optionally "---" and further
// declarations. It becomes a package with whatever it leaves out of this service.
var defaults = []struct{ unless, code string }{
	{"type state ", `
type order struct { id, owner string; price, qty int64; seq uint64; note []byte }
type state struct { orders map[string]*order; cash map[string]int64; names []string; total int64; seq uint64 }
func New() service.ClusteredService { return &state{orders: map[string]*order{}, cash: map[string]int64{}} }
func (s *state) OnStart(c service.Cluster) {
	s.seq++
	o := &order{id: c.ClusterID(), owner: fmt.Sprint(c.Version()), price: c.Time().Unix(), qty: int64(c.Version()), seq: s.seq}
	s.orders[o.id] = o
	s.cash[o.owner] += o.qty
}
func (s *state) OnTakeSnapshot(w *snapshot.Writer) error { return binary.Write(w, binary.BigEndian, s) }
func (s *state) OnLoadSnapshot(r *snapshot.Reader) error { return binary.Read(r, binary.BigEndian, s) }`},
	{"OnSessionMessage(", `
func (s *state) OnSessionMessage(c service.Cluster, _ service.Session, msg []byte) ([]byte, error) { return s.handle(c, msg), nil }
func (s *state) OnTimerEvent(service.Cluster, timers.Timer) {}`},
}

const module = "github.com/lockstep/lockstep"

var importable = strings.Fields(`bufio bytes cmp context crypto/ed25519 crypto/mldsa hash/maphash io container/heap container/list crypto/sha256 encoding/binary encoding/gob
	encoding/json encoding/json/jsontext errors expvar fmt hash/fnv iter log log/slog maps math math/big math/rand/v2 net net/http net/url os reflect
	runtime slices sort strconv strings sync sync/atomic text/template time unsafe uuid github.com/tidwall/btree ` +
	module + "/service " + module + "/snapshot " + module + "/timers")

func source(text string) string {
	body, declarations, _ := strings.Cut(text, "---\n")
	code := declarations
	if !strings.Contains(code, ") handle(") {
		code += "\nfunc (s *state) handle(c service.Cluster, msg []byte) []byte {\n" + body + "return nil\n}\n"
	}
	for _, d := range defaults {
		if !strings.Contains(declarations, d.unless) {
			code += d.code
		}
	}
	head := "package p // want package:\"code\"\n"
	for _, path := range importable {
		if regexp.MustCompile(`(^|[^.\w` + "`" + `])` + filepath.Base(strings.TrimSuffix(path, "/v2")) + `\.[A-Z]`).MatchString(code) {
			head += fmt.Sprintf("import %q\n", path)
		}
	}
	if strings.Contains(code, "jsonv2.") {
		head += "import jsonv2 \"encoding/json/v2\"\n"
	}
	return head + code
}

// newModule writes files into a module that depends on this one.
func newModule(t *testing.T, files map[string]string) string {
	t.Helper()
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	files = maps.Clone(files)
	files["go.sum"] = read(t, "../go.sum")
	files["go.mod"] = strings.Replace(read(t, "../go.mod"), module, "cases", 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root)
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var (
	notLetters = regexp.MustCompile(`[^A-Za-z]+`)
	docExample = regexp.MustCompile("(?s)```go\n// (Faulty|Sound)[^\n]*\n(.*?)```")
)

// documented returns the examples of the rules page as cases.
func documented(t *testing.T) (cases []txtar.File) {
	for i, match := range docExample.FindAllStringSubmatch(read(t, "../docs/lint-rules.md"), -1) {
		text := regexp.MustCompile(`// reported: (.*)`).ReplaceAllString(match[2], "// want `$1`")
		if strings.HasPrefix(text, "type ") || strings.HasPrefix(text, "func ") {
			text = "---\n" + text
		}
		name := fmt.Sprintf("%s: docs %s", strings.ToLower(match[1]), strings.Repeat("i", i+1))
		cases = append(cases, txtar.File{Name: name, Data: []byte(text)})
	}
	return cases
}

// TestCases checks the model-labelled cases in testdata, and the examples in the docs.
func TestCases(t *testing.T) {
	t.Parallel()
	cases := documented(t)
	for _, name := range []string{"order", "order_mixed", "values", "indirection", "services", "reload", "json_v2"} {
		cases = slices.Concat(cases, txtar.Parse([]byte(read(t, "testdata/cases/"+name+".txt"))).Files)
	}
	files := map[string]string{}
	for _, c := range cases {
		if strings.HasPrefix(c.Name, "faulty") != strings.Contains(string(c.Data), "// want") {
			t.Errorf("%s: the name and the expectations disagree", c.Name)
		}
		files[notLetters.ReplaceAllString(c.Name, "_")+"/p.go"] = source(string(c.Data))
	}
	analysistest.Run(t, newModule(t, files), lint.Analyzer, "./...")
}
