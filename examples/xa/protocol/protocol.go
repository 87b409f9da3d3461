// Package protocol is what the coordinator and its callers say to each other, in JSON.
package protocol

import (
	"context"
	"encoding/json"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/service"
)

// The coordinator's limits.
const (
	DefaultTimeout = 30 * time.Second
	MaxTimeout     = time.Hour
	// Retention is how long a finished transaction can still be asked about.
	Retention = time.Minute
	// MaxTransactions counts the finished ones that are retained.
	MaxTransactions = 500_000
	MaxBranches     = 256 // of a transaction
	MaxParts        = 16  // of a branch
	// PageSize limits a list in a request or an answer.
	PageSize = 500
)

// The codes of the coordinator's errors.
const (
	CodeBadRequest = "BAD_REQUEST"
	CodeUnknown    = "UNKNOWN_TRANSACTION"
	CodeWrongState = "WRONG_STATE"
	CodeForbidden  = "FORBIDDEN"
	CodeFull       = "FULL"
)

// Op says what a [Request] asks for.
type Op string

// Messages. Each is answered with a [Status], which is also published to the
// topic [XID.Global] whenever the transaction's state changes.
const (
	OpBegin  Op = "begin"  // TimeoutMS
	OpBranch Op = "branch" // XID of the parent, Awaited
	OpVote   Op = "vote"   // XID, Databases, Expect: yes, and those parts are prepared
	OpAbort  Op = "abort"  // XID, Reason: no. It does nothing once there is a decision.
	OpFinish Op = "finish" // XID: the branch has carried out the decision
	OpStatus Op = "status" // XID; also a query
	OpForget Op = "forget" // XID of a heuristic outcome that an operator has dealt with
)

// OpReport is recovery's message. It carries Reports, and has no answer.
const OpReport Op = "report"

// Queries.
const (
	OpShow      Op = "show"      // XID; gives a Transaction
	OpList      Op = "list"      // After; gives a page of the Transactions that are in doubt or heuristic
	OpPending   Op = "pending"   // Database, After; gives a page of Duties
	OpDatabases Op = "databases" // gives a page of the names that have Duties
	OpVerdicts  Op = "verdicts"  // Parts; gives a Decision for each
)

// Request is any message or query. The constants of [Op] name the fields that each uses.
type Request struct {
	Op        Op    `json:"op"`
	XID       XID   `json:"xid,omitempty"`
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	// Databases names the database of each of the branch's parts, in order.
	Databases []string `json:"databases,omitempty"`
	// Awaited says that the parent is waiting for the new branch's answer, so Expect does not count it.
	Awaited bool `json:"awaited,omitempty"`
	// Expect is how many branches must join directly below this one before a commit.
	Expect   int      `json:"expect,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Database string   `json:"database,omitempty"`
	After    string   `json:"after,omitempty"`
	Parts    []PartID `json:"parts,omitempty"`
	Reports  []Report `json:"reports,omitempty"`
}

// Encode returns the request as a message.
func (r Request) Encode() []byte {
	msg, _ := json.Marshal(r) // strings and numbers cannot fail
	return msg
}

// Decode reads the result of a call, a query or a stream's Next.
func Decode[T any](data []byte, err error) (value T, _ error) {
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// Await applies a message that has an XID, and then waits for a status that is enough.
// With an error it returns the last status that it saw, if any.
func Await(ctx context.Context, c *client.Client, r Request, enough func(Status) bool) (Status, error) {
	first, stream, err := c.Watch(ctx, string(r.XID.Global()), r.Encode())
	if err != nil {
		return Status{}, err
	}
	defer stream.Close()
	status, err := Decode[Status](first, nil)
	for err == nil && !enough(status) {
		var next Status
		if next, err = Decode[Status](stream.Next(ctx)); err == nil {
			next.XID = r.XID
			status = next
		}
	}
	return status, err
}

// BadRequest returns an error with [CodeBadRequest].
func BadRequest(format string, args ...any) error {
	return service.Errorf(CodeBadRequest, format, args...)
}
