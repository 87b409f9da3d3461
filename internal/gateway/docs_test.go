package gateway_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	check(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return found
}

// runExample starts three members of an example, and waits for their leader.
func runExample(t *testing.T, name string) (ctx context.Context, addresses []string) {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	binary := filepath.Join(dir, name)
	if output, err := exec.Command("go", "build", "-ldflags=-s", "-o", binary, "../../examples/"+name).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	addresses = testcluster.FreeAddresses(3)
	members := fmt.Sprintf("1=%s,2=%s,3=%s", addresses[0], addresses[1], addresses[2])
	for _, id := range []string{"1", "2", "3"} {
		node := exec.CommandContext(ctx, binary, "node", "--id", id, "--members", members, "--dir", filepath.Join(dir, id))
		node.Stderr = t.Output()
		check(t, node.Start())
		t.Cleanup(func() { _ = node.Wait() }) // the end of ctx has killed it
	}
	check(t, dial.AwaitLeader(ctx, addresses))
	return ctx, addresses
}

func TestTheCurlExamplesPrintWhatTheDocsSay(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		t.Skip("it needs curl")
	}
	t.Parallel()
	for page, example := range map[string]string{"gateway.md": "counter", "auction.md": "auction"} {
		t.Run(page, func(t *testing.T) {
			ctx, addresses := runExample(t, example)
			ours := strings.NewReplacer("127.0.0.1:9001", addresses[0], "127.0.0.1:9002", addresses[1], "127.0.0.1:9003", addresses[2])
			for _, step := range strings.Split(strings.Join(blocks(t, page, "console"), ""), "$ ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				shell := exec.CommandContext(ctx, "sh", "-c", ours.Replace(command))
				shell.Env = append(os.Environ(), "no_proxy=127.0.0.1")
				got, err := shell.CombinedOutput()
				pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), `\.\.\.`, ".*")
				if err != nil || !regexp.MustCompile("^"+pattern+"\n?$").Match(got) {
					t.Fatalf("%s\nprinted %s (%v), and not %s", command, got, err, want)
				}
			}
		})
	}
}

func TestTheProtocolsExampleGetsItsReply(t *testing.T) {
	ctx, addresses := runExample(t, "counter")
	socket, _, err := dial.NewFinder(addresses, dial.Options{}).Find(ctx, dial.Search{Endpoint: conn.Session})
	check(t, err)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	frames := wire.NewFrameReader(socket, wire.MaxChunkSize)
	for i, want := range []string{"", "103432"} {
		_, err := io.Copy(socket, hex.NewDecoder(strings.NewReader(strings.Join(strings.Fields(blocks(t, "protocol.md", "hex")[i]), ""))))
		check(t, err)
		for {
			header, body, err := frames.Read()
			check(t, err)
			if _, results := header.(*fb.ResultsT); results && (want == "" || len(body) > 0) {
				testnodes.Equal(t, hex.EncodeToString(body), want)
				break
			}
		}
	}
}
