package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/lockstep/lockstep/cluster/clustertest"
)

// dev is a running dev process, and the way to run commands against it.
type dev struct {
	t       *testing.T
	address string
}

func startDev(t *testing.T) dev {
	t.Helper()
	address := clustertest.FreeAddresses(nodeCount)[0]
	_, port, _ := strings.Cut(address, ":")
	start(t, nil, "dev", "--port", port, "--dir", t.TempDir()).await("ready")
	return dev{t: t, address: address}
}

func (d dev) start(args ...string) *process {
	d.t.Helper()
	return start(d.t, []string{"LOCKSTEP_CLUSTER=" + d.address, "LOCKSTEP_TIMEOUT=1m"}, args...)
}

// expect runs a command that must succeed, and matches its whole output.
func (d dev) expect(pattern string, args ...string) string {
	d.t.Helper()
	got := d.start(args...).finish()
	if got.status != 0 || got.stderr != "" {
		d.t.Fatalf("%q: %+v", args, got)
	}
	match(d.t, got.stdout, "^"+pattern+"\n$")
	return got.stdout
}

func match(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Fatalf("got:\n%s\nwant a match for:\n%s", got, pattern)
	}
}

func TestCommandsHoldAnAuction(t *testing.T) {
	d := startDev(t)
	d.expect(`\[\]`, "list-auctions", "--json")
	d.expect(`Created auction 1, Vase, open from \S+ to \S+\.`, "add-auction", "Vase")
	d.expect(`Participant 501 leads auction 1 at 100\.`, "bid", "1", "100")

	d.expect(`Participant 10 is Ada L\.`, "Add-Participant", " 010 ", "  Ada L ")
	d.expect("ID   NAME\n10   Ada L\n500  initiator\n501  responder", "list-participants")
	d.expect(`\[{"id":10,"name":"Ada L"},.*\]`, "list-participants", "--json")
	d.expect(`{"id":1,"status":"OPEN","price":120,"bids":2,"winner":10,"last_update":"\S+Z"}`, "bid", "1", "120", "--bidder", "10", "--json")

	d.expect(`{"id":2,"status":"PRE_OPEN","price":0,"bids":0,"winner":null,"last_update":null,"creator":10,`+
		`"name":"Urn","description":"Greek","start":"2150-05-04T10:00:00Z","end":"2150-05-04T11:30:00Z"}`,
		"add-auction", "Urn", "Greek", "--creator", "10", "--start", "2150-05-04t12:00:00+02:00", "--duration", " 1H 30M", "--json")
	d.expect(`ID +STATUS +PRICE +BIDS +WINNER +CREATOR +START +END +NAME +DESCRIPTION\n`+
		`1 +OPEN +120 +2 +10 +500 +\S+ +\S+ +Vase +No description\n`+
		`2 +PRE_OPEN +0 +0 +- +10 +\S+ +\S+ +Urn +Greek`, "list-auctions")

	d.expect(`Participant 501 has a budget of 150\.`, "set-budget", "501", "150")
	match(t, d.start("bid", "1", "151").finish().stderr, "OVER_BUDGET: ")
	d.expect(`Participant 501 has no limit\.`, "set-budget", "501", "0")
}

func TestRejectionExitsWithOneAndItsCode(t *testing.T) {
	d := startDev(t)
	plain := d.start("bid", "9", "100").finish()
	script := d.start("add-auction", "Vase", "--end", "5s", "--json").finish()
	if plain.status != 1 || plain.stdout != "" || script.status != 1 {
		t.Fatalf("%+v\n%+v", plain, script)
	}
	match(t, plain.stderr, "UNKNOWN_AUCTION: there is no auction 9\n$")
	match(t, script.stderr, "INVALID_DURATION: ")
	match(t, script.stdout, `^{"error":{"code":"INVALID_DURATION","message":"an auction must last at least 20s, .*"}}\n$`)
}

func TestWrongCommandLineExitsWithTwo(t *testing.T) {
	nowhere := dev{t: t, address: clustertest.FreeAddresses(1)[0]}
	for line, want := range map[string]string{
		"bid 1":                          "PRICE is missing",
		"bid 1 1.5":                      `invalid PRICE "1.5": write a whole number`,
		"add-participant 7 Ada Lovelace": `"Lovelace" is one argument too many`,
		"add-auction Vase --start soon":  "write now, a delay",
		"add-auction Vase --end 1h --duration 1h": "duration end",
		"set-minimum-duration 5":                  "write a duration",
		"bad":                                     "unknown command",
	} {
		if got := nowhere.start(strings.Fields(line)...).finish(); got.status != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v", line, got)
		}
	}
}

func TestWatchShowsWhatExistsAndThenEachChange(t *testing.T) {
	d := startDev(t)
	d.expect(".*", "add-auction", "Vase", "--start", " NOW ")
	d.expect(".*", "bid", "1", "100")
	plain, script := d.start("watch"), d.start("watch", "--json")
	match(t, plain.await("Vase"), `^1 +OPEN +100 `)
	match(t, script.next(), `^{"event":"existing","id":1,"status":"OPEN","price":100,`)

	d.expect(".*", "bid", "1", "120")
	d.expect(`New auctions must last at least 1ms\.`, "set-minimum-duration", "1ms")
	d.expect(".*", "add-auction", "Urn", "--duration", "50ms")
	for _, want := range []struct{ plain, script string }{
		{"auction 1 is OPEN: bid 2, of 120 by participant 501", `"updated",.*"id":1,"status":"OPEN","price":120`},
		{"auction 2 is new: Urn", `"created",.*"id":2,"status":"PRE_OPEN"`},
		{"auction 2 is OPEN: no bids", `"updated",.*"id":2,"status":"OPEN"`},
		{"auction 2 is CLOSED: no bids", `"updated",.*"id":2,"status":"CLOSED"`},
	} {
		match(t, plain.next(), want.plain)
		match(t, script.next(), want.script)
	}
	for _, watcher := range []*process{plain, script} {
		watcher.signal(os.Interrupt)
		if got := watcher.finish(); got != (outcome{}) {
			t.Errorf("after Ctrl-C: %+v", got)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const name = "a\tb\nc\x1b[2J\x7f\u009b\u202e\U000e0001 é👩\u200d🔬"
	shown := regexp.QuoteMeta(`a\tb\nc\x1b[2J\x7f\u009b\u202e\U000e0001 é` + "👩\u200d🔬")
	d := startDev(t)
	watcher := d.start("watch")
	watcher.await("STATUS")
	d.expect("Participant 7 is "+shown+`\.`, "add-participant", "7", name)
	d.expect("ID   NAME\n7    "+shown+"\n.*\n.*", "list-participants")
	d.expect(".*"+shown+".*", "add-auction", name, name)
	d.expect(".*\n.*"+shown+"  "+shown, "list-auctions")
	match(t, watcher.next(), shown)

	encoded := strings.TrimSpace(d.expect(".*", "list-participants", "--json"))
	var rows []participantRow
	if err := json.Unmarshal([]byte(encoded), &rows); err != nil || rows[0].Name != name || strings.ContainsFunc(encoded, unicode.IsControl) {
		t.Fatalf("%q: %v", encoded, err)
	}
}
