package doctest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "doctest"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

// build fills binDir. The counter stands for any service's binary.
var build = sync.OnceValue(func() error {
	output, err := exec.Command("go", "build", "-ldflags=-s", "-o", binDir, root+"/cmd/lockstep", root+"/cmd/lockstep-vet", root+"/examples/counter").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
})

// commands maps each command, such as "lockstep member add", to its own flags, and those to their defaults.
type commands map[string]map[string]string

var (
	flagMention = regexp.MustCompile(`(?:^|[\s\[` + "`" + `])(--?[a-z][a-z-]*)`)
	flagHelp    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--?[a-z][a-z-]*).*?(?:\(default (\d.*)\))?$`)
	commandHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z][a-z]`)
)

// realCommands reads every command's help.
func realCommands(t *testing.T) commands {
	t.Helper()
	check(t, build())
	all := commands{}
	var visit func(name, binary string, args ...string)
	visit = func(name, binary string, args ...string) {
		output, _ := exec.Command(filepath.Join(binDir, binary), append(args, "--help")...).CombinedOutput() // its text is checked
		help, _, _ := strings.Cut(string(output), "Global Flags:")
		if !strings.Contains(help, "Usage:") {
			t.Fatalf("%s --help printed %q", name, output)
		}
		all[name] = map[string]string{}
		for _, match := range flagHelp.FindAllStringSubmatch(help, -1) {
			if match[1] != "--help" {
				all[name][match[1]] = match[2]
			}
		}
		for _, sub := range captures(commandHelp, help) {
			if sub == "completion" {
				all[name+" "+sub] = nil // cobra's own
			} else if sub != "help" {
				visit(name+" "+sub, binary, append(slices.Clone(args), sub)...)
			}
		}
	}
	visit("lockstep", "lockstep")
	visit("lockstep-vet", "lockstep-vet")
	visit("BINARY", "counter")
	all["BINARY COMMAND"] = all["BINARY add"] // one that cli.ClientCommand made
	delete(all, "BINARY add")
	return all
}

// resolve finds the command that a line begins with, the flags that it takes, and the words after it.
func (all commands) resolve(line string) (name string, flags map[string]string, rest []string) {
	flags, rest = map[string]string{"--help": ""}, strings.Fields(line)
	for len(rest) > 0 {
		longer := strings.TrimSpace(name + " " + rest[0])
		own, exists := all[longer]
		if !exists {
			break
		}
		maps.Copy(flags, own)
		name, rest = longer, rest[1:]
	}
	return name, flags, rest
}

// fault says what is wrong with a command line, if it is one of ours.
func (all commands) fault(line string) string {
	name, flags, rest := all.resolve(line)
	if name == "" {
		return ""
	}
	for other := range all {
		if strings.HasPrefix(other, name+" ") && len(rest) > 0 && regexp.MustCompile(`^[a-z][a-z-]*$`).MatchString(rest[0]) {
			return name + " has no command " + rest[0]
		}
	}
	for _, flag := range captures(flagMention, strings.Join(rest, " ")) {
		if _, exists := flags[flag]; !exists {
			return name + " has no flag " + flag
		}
	}
	return ""
}

func (all commands) haveFlag(flag string) bool {
	for _, flags := range all {
		if _, exists := flags[flag]; exists {
			return true
		}
	}
	return flag == "--help"
}

// commandLines returns what may be commands: code spans, and the parts of the lines of shell blocks.
func (p page) commandLines() (lines []string) {
	text := strings.Join(captures(codeSpan, p.prose), "\n")
	for _, b := range p.blocks {
		if slices.Contains([]string{"", "sh", "console"}, b.language) {
			text += "\n" + strings.ReplaceAll(b.text, "\\\n", "")
		}
	}
	prefix := regexp.MustCompile(`^(\$ |until |go tool |go run \./cmd/)+`)
	service := regexp.MustCompile(`^(?:go run )?\.\S* (node|dev|replay)\b`)
	for _, line := range regexp.MustCompile(`\n|;|&&| \| | #.*`).Split(text, -1) {
		line = prefix.ReplaceAllString(strings.TrimSpace(line), "")
		if p.ofFramework() {
			line = service.ReplaceAllString(line, "BINARY $1")
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEveryCommandFlagAndVariableThatTheDocsNameExists(t *testing.T) {
	all := realCommands(t)
	for _, wrong := range []string{"lockstep member evict 2", "lockstep status --erase", "BINARY node --port 1"} {
		if all.fault(wrong) == "" {
			t.Fatalf("%q passes", wrong)
		}
	}
	for _, p := range allPages(t) {
		for _, line := range p.commandLines() {
			fault := all.fault(line)
			if p.ofFramework() {
				fault += all.faultInShortForm(line)
			}
			if fault != "" {
				t.Errorf("%s: %s: %s", p.name, line, fault)
			}
		}
	}
}

// faultInShortForm checks a command without its binary's name, a flag alone, and variables.
func (all commands) faultInShortForm(line string) string {
	var flags []string
	if strings.HasPrefix(line, "--") {
		flags = captures(flagMention, line)
	}
	for _, variable := range captures(regexp.MustCompile(`\bLOCKSTEP_([A-Z_]+)`), line) {
		flags = append(flags, "--"+strings.ReplaceAll(strings.ToLower(variable), "_", "-"))
	}
	for _, flag := range flags {
		if !all.haveFlag(flag) {
			return "no command has the flag " + flag
		}
	}
	for _, binary := range []string{"lockstep", "BINARY"} {
		if name, _, _ := all.resolve(binary + " " + line); name != binary && strings.Contains(line, " --") {
			return all.fault(binary + " " + line)
		}
	}
	return ""
}

// referenceCommands reads the reference's tables. A row of a table of commands gives one with its flags.
// A table of flags is for the commands in the line before it, which begins "Flags of".
func referenceCommands(t *testing.T, all commands) commands {
	t.Helper()
	listed := commands{}
	add := func(command, flags, byDefault string) {
		name, _, _ := all.resolve(command)
		if listed[name] == nil {
			listed[name] = map[string]string{}
		}
		for _, flag := range captures(flagMention, flags) {
			listed[name][flag] = byDefault
		}
	}
	var owners []string
	for line := range strings.Lines(readPage(t, "docs/reference.md").prose) {
		cells := strings.Split(line, " | ")
		switch {
		case strings.HasPrefix(line, "Flags of "):
			owners = captures(codeSpan, line)
		case strings.HasPrefix(line, "| `-"):
			for _, owner := range owners {
				add(owner, cells[0], cells[1])
			}
		case strings.HasPrefix(line, "| `lockstep ") || strings.HasPrefix(line, "| `BINARY "):
			add(captures(codeSpan, line)[0], cells[0], "")
		}
	}
	return listed
}

func TestTheReferenceHasExactlyTheCommandsFlagsAndDefaultsOfTheBinaries(t *testing.T) {
	all := realCommands(t)
	listed := referenceCommands(t, all)
	plain := strings.NewReplacer(" ", "", ",", "", "`", "", ".0 ", "", "h0m0s", "h").Replace
	for name, flags := range all {
		_, isListed := listed[name]
		if !isListed && !slices.Contains([]string{"BINARY", "BINARY completion", "lockstep group"}, name) {
			t.Errorf("the reference lacks %s", name)
		}
		if got, want := slices.Sorted(maps.Keys(listed[name])), slices.Sorted(maps.Keys(flags)); !slices.Equal(got, want) {
			t.Errorf("the reference gives %s the flags %v, but it has %v", name, got, want)
		}
		for flag, want := range flags {
			if got := listed[name][flag]; want != "" && plain(got) != plain(want) {
				t.Errorf("the reference says that %s %s is %q by default, but it is %q", name, flag, got, want)
			}
		}
	}
}
