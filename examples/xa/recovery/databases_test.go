package recovery_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/xa/recovery"
)

func read(t *testing.T, text string) ([]recovery.Database, error) {
	path := filepath.Join(t.TempDir(), "databases")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return recovery.ReadDatabases(path)
}

func TestTheFileMayComeFromAnyEditor(t *testing.T) {
	const file = "a postgres://u:p%2F@127.0.0.1:1/d\n\n  # a comment\nb\tmariadb://u:p@127.0.0.1:1/d?timeout=1s \n"
	for _, text := range []string{file, "\ufeff" + file, strings.TrimSpace(file), strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", "\r"), strings.ReplaceAll(file, " ", "\u00a0")} {
		if databases, err := read(t, text); err != nil || len(databases) != 2 || databases[0].Name+databases[1].Name != "ab" {
			t.Errorf("%q: %v, %v", text, databases, err)
		}
	}
}

func TestAFaultInTheFileIsNamedAndNoPasswordIsQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "names no database",
		"\xff\xfea\x00":                       "not UTF-8",
		"postgres://u:SECRET@h/d":             ":1: a line is a name and a URL",
		"postgres://u:SECRET@h/d a":           "a database's name",
		"\na postgres://u:SECRET%@h/d":        ":2: the URL is malformed",
		"a postgres://u:1/SECRET@h/d":         "percent-encode",
		"a mariadb://u:1#SECRET@h/d":          "percent-encode",
		"a u:SECRET@tcp(h)/d":                 "must begin with",
		"a mariadb://u:SECRET@h":              "a host and a database",
		"a mariadb://u:p@h/d?timeout=SECRET":  "parameters",
		"a postgres://u:p@h/d?sslmode=SECRET": "parameters",
		"a mariadb://h/d\na postgres://h/d":   "used twice",
		"a mariadb://u@h/d?password=SECRET":   "before the @",
	} {
		if _, err := read(t, text); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
