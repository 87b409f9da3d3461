package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/certdir"
)

// mainVariable makes the test binary act as the store's.
const mainVariable = "TABLETS_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(mainVariable) != "" {
		main()
	}
	if clustertest.IsMember() {
		runHoldingMember()
	}
	m.Run()
}

// expect runs the binary, and matches its status and its whole output.
func expect(t *testing.T, env []string, status int, pattern string, args ...string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append([]string{mainVariable + "=1", "GORACE=atexit_sleep_ms=0", "LOCKSTEP_TIMEOUT=1m"}, env...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile("^"+pattern+"\n$").Match(output) {
		t.Fatalf("%.200q gave %v:\n%s\nwant status %d and a match for:\n%s", args, err, output, status, pattern)
	}
}

// line is a command line, with | between arguments if any has a space.
type line struct {
	args, output string
}

func runLines(t *testing.T, env []string, status int, lines []line) {
	t.Helper()
	for _, l := range lines {
		args := strings.Fields(l.args)
		if strings.Contains(l.args, "|") {
			args = strings.Split(l.args, "|")
		}
		if status != 0 {
			l.output = `\S+ ` + l.output + ".*"
		}
		expect(t, env, status, l.output, args...)
	}
}

// certificate issues one from the authority in dir, and returns its path.
func certificate(t *testing.T, dir string, role access.Role) string {
	t.Helper()
	identity := access.Identity{Role: role, Name: "test"}
	if _, err := certdir.Issue(dir, []certdir.Request{{Identity: identity}}, certdir.Options{Lifetime: 365 * 24 * time.Hour}); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, certdir.FileName(identity))
}

func TestCommandsKeepATable(t *testing.T) {
	nodes, certs := newNodes(t), filepath.Join(t.TempDir(), "certs")
	for i := range nodes.Configs {
		nodes.Configs[i].TLS = certificate(t, certs, access.Member)
	}
	nodes.Start(nodes.IDs()...)
	as := func(role access.Role) []string {
		return []string{"LOCKSTEP_CLUSTER=" + nodes.Addresses[0], "LOCKSTEP_TLS=" + certificate(t, certs, role)}
	}
	admin := as(access.Admin)
	runLines(t, admin, 0, []line{
		{"Create-Type| Plan |Free, TEAM", `Type plan is created\.`},
		{"extend-type plan business", `Type plan is extended\.`},
		{"extend-type plan Business free", `Type plan has those labels already\.`},
		{"extend-type plan team,trial", `Type plan is extended\.`},
		{"types", "TYPE  LABELS\nplan  free team business trial"},
		{"create-table|Users|name : Text, age:INT|plan:plan|--repl-size|-1|--split-size| 1 mib", `Table users is created\.`},
		{"create-table users name:text age:int plan:plan --repl-size live --split-size 1MiB", `Table users exists already, just so\.`},
		{"tables", `TABLE +STATE +VERSION +REPLICAS +REPLSIZE +TABLETS +SPLIT +MERGE +COLUMNS\nusers +ready +1 +3 +-1 \(all live\) +1 +1.0 MiB +256 KiB +name:text age:int plan:plan`},
		{"alter-table users --add score:float,admin:bool --add photo:bytes --repl-size ALL --merge-size 0", `Table users is altered\.`},
		{"put| USERS|ada|Name = Ada L|age= 036 |plan=Team|score=1.5|admin=Yes|photo=0xCAFE", `Table users has stored ada\.`},
		{"get users ada", `ada admin=true age=36 name="Ada L" photo=0xcafe plan=team score=1\.5`},
		{"cas users bob --if-absent age=1", `Table users has swapped bob\.`},
		{"cas|users|bob|--if|age=1|name=\x1b[2J", `Table users has swapped bob\.`},
		{"put users cy", `Table users has stored cy\.`},
		{"split users b", `Table users is split at b\.`},
		{"split users b", `Table users already has a tablet that starts at b, so nothing is split\.`},
		{"tablets users", `GROUP +KEYS +ROWS +SIZE +LEADER +MEMBERS +DOING\ntablet-\d+ +\[start, "b"\) +1 +\d+ B +\S +1,2,3 +-\ntablet-\d+ +\["b", end\) +2 .*`},
		{"scan users", `ada .*\nbob name="\\x1b\[2J"\ncy`},
		{"scan users --from b --to cy", `bob .*`},
		{"scan users --limit 2", `ada .*\nbob .*`},
		{"get users cy --stale", `cy`},
		{"scan users --from c --stale", `cy`},
		{"create-table z a:int --replicas 5 --repl-size 5", `Table z is created\.\nWarning: ReplSize is 5, but the table is on only 3 .*`},
		{"alter-table z --repl-size 4", `Table z is altered\.\nWarning: ReplSize is 4, .*`},
		{"alter-table z --repl-size 3", `Table z is altered\.`},
		{"alter-table z --repl-size majority", `Table z is altered\.`},
		{"put z b=1 a=2", `Table z has stored "b=1"\.`},
		{"put z -- a=1 a=2", `Table z has stored "a=1"\.`},
	})
	runLines(t, append(as(access.Client), "LOCKSTEP_GROUP=ignored"), 0, []line{
		{"tablets z", `GROUP .*\ntablet-\d+ .* - +- +-\nNote: the tablets' leaders and members are not known: .*`},
		{"create-table z a:int --replicas 5", `Table z exists already, just so\.`},
		{"alter-table users --repl-size 2", `Table users is altered\.`},
	})
	runLines(t, admin, statusUnmet, []line{
		{"get users nobody", `NOT_FOUND: table users has no row "nobody"`},
		{"cas users ada --if age=36 age=37", `MISMATCH: the key "ada" does not hold`},
		{"cas users ada --if-absent age=37", `MISMATCH: the row "ada" exists`},
	})
	runLines(t, admin, 1, []line{
		{"put users Name=Bob age=3", `KEY seems to be missing, since "Name=Bob" is a value for column name`},
		{"cas users name=Bob age=3 --if-absent", `KEY seems to be missing`},
		{"split z m", `the halves would be merged again at once, .* --merge-size 0`},
		{"create-table z a:int --repl-size 2", `EXISTS: table z exists, with other settings: it has 5 replicas, not 3; its ReplSize is 1, not 2`},
		{"extend-type plan free gold gold", `EXISTS: the type would have label gold twice`},
		{"get nothing k", `NOT_FOUND: there is no table "nothing"`},
		{"put users k age=1,200", `column age: "1,200" is not a whole number`},
		{"put users k height=2", `NOT_FOUND: table users has no column "height", only: name, age, `},
		{"put users k plan=gold", `INVALID: column plan is of type plan, which has no label "gold", only: free, team, business`},
		{"put users " + strings.Repeat("k", 1025), `LIMIT: the key has 1025 bytes`},
		{"scan users --from z --to a", `INVALID: the scan starts at "z", which is after its end`},
		{"drop-type plan", `IN_USE: type plan is used by table users`},
		{"create-table other age", `the column "age" has no type`},
		{"alter-table users --repl-size 4", `INVALID: ReplSize is 4: choose 1 to 3`},
	})
	runLines(t, admin, 0, []line{
		{"drop-table z", `Table z is dropped\.`},
		{"merge users b", `Table users is merged at b\.`},
		{"merge users b", `Table users has no tablet that starts at b, so nothing is merged\.`},
		{"delete users cy", `Table users has deleted cy\.`},
		{"delete users cy", `Table users had no row cy\.`},
		{"alter-table users --drop name,plan,score,admin,photo", `Table users is altered\.`},
		{"cas users ada --if age=36 --delete", `Table users has swapped ada\.`},
		{"scan users", `bob`},
		{"drop-type plan", `Type plan is dropped\.`},
		{"drop-table users", `Table users is dropped\.`},
		{"tables", `TABLE .*`},
	})
}

func TestAWrongCommandLineIsRefusedBeforeDialling(t *testing.T) {
	runLines(t, []string{"LOCKSTEP_CLUSTER=" + clustertest.FreeAddresses(1)[0]}, 2, []line{
		{"get users", `KEY is missing`},
		{"get users a b", `"b" is one argument too many`},
		{"create-table t", `COLUMN:TYPE is missing`},
		{"create-type|st|in progress|done", `the label "in progress" has a space: write "in-progress"`},
		{"extend-type|st|new, on hold", `the label "on hold" has a space`},
		{"create-table t a:int --replicas 0", `.*write a number from 1 to 7`},
		{"get t k --group g", `there is no --group`},
		{"alter-table t", `say what to change`},
		{"alter-table t --repl-size some", `.*write a number, majority, all or live`},
		{"alter-table t --split-size 1,5MB", `.*a comma could mean`},
		{"alter-table t --split-size -1", `.*write a size`},
		{"cas t k a=1", `say what you expect`},
		{"cas t k a=1 --if a=0 --if-absent", `say what you expect`},
		{"cas t k --if-absent", `give either the new row's values or --delete`},
		{"scan t --limit -1", `invalid argument`},
	})
}

func TestTheHelpOffersNoGroup(t *testing.T) {
	for _, cmd := range rowCommands() {
		if flag := cmd.Flag("group"); flag == nil || !flag.Hidden {
			t.Errorf("%s would offer --group", cmd.Name())
		}
	}
}

func TestAScriptCanTellWhetherAWriteWasApplied(t *testing.T) {
	var out, notes strings.Builder
	in := invocation{args: []string{"t"}, out: &out, notes: &notes}
	for failure, status := range map[error]int{client.ErrOutcomeUnknown: statusUnknown, client.ErrNotSent: 0} {
		if err := in.confirm(failure, "Table", "has stored k"); err == nil || ownStatus(err) != status || out.Len() > 0 {
			t.Errorf("%v gave %v, status %d and %q", failure, err, ownStatus(err), &out)
		}
	}
	err := in.confirm(fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, client.ErrCommitted), "Table", "has stored k")
	if err != nil || out.String() != "Table t has stored k.\n" || !strings.HasPrefix(notes.String(), "Warning: ") {
		t.Errorf("a committed write gave %v, %q and %q", err, &out, &notes)
	}
}

func TestDemoTellsItsStory(t *testing.T) {
	t.Parallel()
	tmp, right := t.TempDir(), `All 20000 keys are right, one by one and in a scan\. `
	expect(t, []string{"TMPDIR=" + tmp}, 0,
		`(?s)Member 1 starts.* splits, .*`+right+`.*Member 4 joins.*now hold \[[1-9]\d*( [1-9]\d*){3}\] replicas.*`+right+`.* merges into .*`+right+`2000 have a row\.`, "demo")
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
