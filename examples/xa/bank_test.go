package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

const accounts = 2000

// transfer moves Amount from the caller's database to the callee's, and enters ID in both ledgers.
type transfer struct {
	ID              int64
	Account, Amount int
	Callee          string
	Timeout         time.Duration
	// The side named by Pause gets Gate when it reaches Step, and goes on when that answers.
	Pause, Gate string
	Step        xa.Step
}

// What the caller answers.
const (
	committed = "committed"
	aborted   = "aborted"
	unknown   = "unknown"
)

func openAccounts() string {
	rows := make([]string, accounts)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, 0)", i)
	}
	return "INSERT INTO accounts VALUES " + strings.Join(rows, ",")
}

// bank is a process that can be the caller or the callee.
type bank struct{ *sandbox.Link }

func serveBank() {
	b := bank{must(sandbox.Join(context.Background()))}
	panic(http.ListenAndServe(os.Getenv(sandbox.ListenVariable), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var t transfer
		if err := json.NewDecoder(r.Body).Decode(&t); err != nil {
			return // the sender was killed
		}
		side := r.URL.Path[1:]
		r = r.WithContext(xa.WithTrace(r.Context(), func(step xa.Step) {
			if side == t.Pause && step == t.Step {
				_, _ = post(context.Background(), t.Gate, t) // it fails if the test has gone
			}
		}))
		if side == "caller" {
			fmt.Fprint(w, b.call(r.Context(), t))
			return
		}
		b.Manager.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := b.book(r.Context(), xa.FromContext(r.Context()), t, t.Account%2 == 0, t.Amount); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})).ServeHTTP(w, r)
	})))
}

func (b bank) call(ctx context.Context, t transfer) string {
	tx, err := b.Manager.Begin(ctx, t.Timeout)
	if err != nil {
		return aborted
	}
	defer tx.Rollback(ctx)
	if b.book(ctx, tx, t, t.Account%2 != 0, -t.Amount) != nil {
		return aborted
	}
	if _, err := post(xa.NewContext(ctx, tx), "http://"+t.Callee+"/callee", t); err != nil {
		return aborted
	}
	switch err := tx.Commit(ctx); {
	case err == nil:
		return committed
	case errors.Is(err, xa.ErrAborted):
		return aborted
	default:
		return unknown
	}
}

// book does one side's work. The account says which side has which database, so all lock in one order.
func (b bank) book(ctx context.Context, tx *xa.Tx, t transfer, inPostgres bool, amount int) error {
	update := fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id = %d", amount, t.Account)
	if inPostgres {
		conn, err := b.Postgres.Enlist(ctx, tx)
		if err == nil {
			_, err = conn.Exec(ctx, update+";"+entry(t.ID))
		}
		return err
	}
	conn, err := b.MariaDB.Enlist(ctx, tx)
	for _, statement := range []string{update, entry(t.ID)} {
		if err == nil {
			_, err = conn.ExecContext(ctx, statement)
		}
	}
	return err
}

var web = &http.Client{Transport: xa.Transport{Base: &http.Transport{MaxIdleConnsPerHost: 100}}}

func post(ctx context.Context, url string, body any) (string, error) {
	response, err := web.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(must(json.Marshal(body))))))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}

// banks is a caller and a callee, and what the caller said of each transfer.
type banks struct {
	*fixture

	caller, callee               *sandbox.Process
	callerAddress, calleeAddress string
	answers                      sync.Map // by ID
}

func (f *fixture) openBanks() *banks {
	b := &banks{fixture: f}
	var err error
	b.caller, b.callerAddress, err = f.Spawn(f.ctx, "bank", must(os.Executable()))
	f.ok(err)
	f.Cleanup(b.caller.Kill)
	b.callee, b.calleeAddress, err = f.Spawn(f.ctx, "bank", must(os.Executable()))
	f.ok(err)
	f.Cleanup(b.callee.Kill)
	f.ok(f.Exec(f.ctx, "DELETE FROM ledger"))
	return b
}

func (b *banks) transfer(t transfer) string {
	t.Callee = b.calleeAddress
	answer, err := post(b.ctx, "http://"+b.callerAddress+"/caller", t)
	if err != nil {
		answer = unknown
	}
	b.answers.Store(t.ID, answer)
	return answer
}

func (b *banks) victim(name string) *sandbox.Process {
	if name == "leader" {
		return must(b.Leader(b.ctx))
	}
	return map[string]*sandbox.Process{
		"caller": b.caller, "callee": b.callee, "postgres": &b.PostgresServer.Process, "mariadb": &b.MariaDBServer.Process,
	}[name]
}

// audit waits for recovery, checks the books, and returns the ids of the transfers that were made.
func (b *banks) audit() map[string]bool {
	b.Helper()
	b.PostgresPool.Reset() // the server may have been killed
	b.ok(b.Settle(b.ctx))
	made := map[string]bool{}
	ofPostgres, ofMariaDB, err := b.Column(b.ctx, "SELECT id FROM ledger ORDER BY id")
	b.ok(err)
	for i, id := range ofPostgres {
		if made[id] = true; len(ofMariaDB) != len(ofPostgres) || ofMariaDB[i] != id {
			b.Fatalf("the ledgers differ, with %d and %d entries", len(ofPostgres), len(ofMariaDB))
		}
	}
	for id, answer := range b.answers.Range {
		if made[fmt.Sprint(id)] != (answer == committed) && answer != unknown {
			b.Errorf("transfer %v was said to be %s, and is not", id, answer)
		}
	}
	ofPostgres, _, err = b.Column(b.ctx, "SELECT balance FROM accounts ORDER BY id")
	b.ok(err)
	_, ofMariaDB, err = b.Column(b.ctx, "SELECT -balance FROM accounts ORDER BY id")
	b.ok(err)
	for i := range accounts {
		if ofPostgres[i] != ofMariaDB[i] {
			b.Fatalf("account %d gained %s in PostgreSQL, and lost %s in MariaDB", i, ofPostgres[i], ofMariaDB[i])
		}
	}
	for _, p := range append([]*sandbox.Process{b.caller, b.callee}, b.Nodes...) {
		if log := p.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			b.Fatal(log)
		}
	}
	return made
}
