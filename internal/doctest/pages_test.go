package doctest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
)

const root = "../.."

// A page is a Markdown file, taken apart.
type page struct {
	name   string // its path from the root
	prose  string // all but its blocks
	blocks []block
}

type block struct {
	language, text string
	line           int
}

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan = regexp.MustCompile("`([^`\n]+)`")
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(content)
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text := read(t, root, name)
	p := page{name: name, prose: fenced.ReplaceAllString(text, "")}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		p.blocks = append(p.blocks, block{text[at[2]:at[3]], text[at[4]:at[5]], 1 + strings.Count(text[:at[4]], "\n")})
	}
	return p
}

func allPages(t *testing.T) (pages []page) {
	t.Helper()
	names := []string{"README.md", "CHANGELOG.md", "bench/README.md", "internal/scaffold/starter/README.md"}
	docs, _ := filepath.Glob(root + "/docs/*.md") // the pattern is sound
	for _, path := range docs {
		names = append(names, "docs/"+filepath.Base(path))
	}
	for _, name := range names {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

// ofFramework is false for a page about an example or the benchmarks, which have flags and packages of their own.
func (p page) ofFramework() bool {
	return !slices.Contains([]string{"docs/auction.md", "docs/registry.md", "docs/tablets.md", "docs/xa.md", "docs/performance.md", "bench/README.md"}, p.name)
}

// anchors returns the fragments that GitHub makes of the headings.
func (p page) anchors() (anchors []string) {
	for _, heading := range captures(regexp.MustCompile(`(?m)^#+ (.*)`), p.prose) {
		anchors = append(anchors, strings.Map(func(r rune) rune {
			switch {
			case r == ' ' || r == '-':
				return '-'
			case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
				return unicode.ToLower(r)
			}
			return -1
		}, heading))
	}
	return anchors
}

func TestEveryLinkLeadsSomewhereAndTheReadmeLeadsToEveryPage(t *testing.T) {
	pages, link := allPages(t), regexp.MustCompile(`\]\(([^):]+)\)`)
	for _, p := range pages {
		for _, target := range captures(link, codeSpan.ReplaceAllString(p.prose, "")) {
			file, anchor, _ := strings.Cut(target, "#")
			name := p.name
			if file != "" {
				name = filepath.Join(filepath.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(root, name)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, target)
			} else if anchor != "" && !slices.Contains(readPage(t, name).anchors(), anchor) {
				t.Errorf("%s links to %s, which is no heading", p.name, target)
			}
		}
		if strings.HasPrefix(p.name, "docs/") && !strings.Contains(pages[0].prose, "]("+p.name+")") {
			t.Errorf("the README does not link to %s", p.name)
		}
	}
}

func TestTheReadmeNamesThePebbleThatIsRequired(t *testing.T) {
	named := captures(regexp.MustCompile(`cockroachdb/pebble@(\S+)`), read(t, root, "README.md"))
	if len(named) == 0 {
		t.Fatal("the README names no version of Pebble")
	}
	for _, version := range named {
		if !strings.Contains(read(t, root, "go.mod"), "cockroachdb/pebble "+version+" ") {
			t.Errorf("go.mod does not require Pebble %s", version)
		}
	}
}
