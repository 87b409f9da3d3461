package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

const (
	clusterDigits = 16
	serialDigits  = 24
	globalLength  = len("lsxa-") + clusterDigits + len("-") + serialDigits
	maxName       = 32
)

// XID names a branch of a transaction, as "lsxa-CLUSTER-SERIAL.BRANCH". The branch that began it is 0.
// It is all that one service passes to another.
type XID string

// GlobalID names a transaction: an [XID] without its branch.
type GlobalID string

// PartID names a branch's work on one connection, as "XID.INDEX.DATABASE". It is PostgreSQL's gid.
// A valid one has only letters, digits and "-_.", so it is safe between quotes in SQL.
type PartID string

// Prefix begins every id that a cluster gives out, and no other cluster's.
func Prefix(clusterID string) string {
	hash := sha256.Sum256([]byte(clusterID))
	return "lsxa-" + hex.EncodeToString(hash[:clusterDigits/2]) + "-"
}

// NewGlobalID returns an id that sorts by serial.
func NewGlobalID(clusterID string, serial uint64, random uint32) GlobalID {
	return GlobalID(fmt.Sprintf("%s%016x%08x", Prefix(clusterID), serial, random))
}

// Branch returns the XID of the transaction's nth branch.
func (g GlobalID) Branch(n int) XID { return XID(string(g) + "." + strconv.Itoa(n)) }

// Check returns an error unless x is well formed. The other methods assume that it is.
func (x XID) Check() error {
	global, branch, _ := strings.Cut(string(x), ".")
	rest, ours := strings.CutPrefix(global, "lsxa-")
	cluster, serial, _ := strings.Cut(rest, "-")
	if !ours || len(cluster) != clusterDigits || len(serial) != serialDigits ||
		!isHex(cluster) || !isHex(serial) || !isNumberBelow(branch, MaxBranches) {
		return BadRequest("%.80q is not an XID, which looks like lsxa-CLUSTER-SERIAL.BRANCH", string(x))
	}
	return nil
}

// Global returns the transaction's id.
func (x XID) Global() GlobalID {
	global, _, _ := strings.Cut(string(x), ".")
	return GlobalID(global)
}

// Branch returns the branch's number.
func (x XID) Branch() int {
	n, _ := strconv.Atoi(string(x[globalLength+1:]))
	return n
}

// Part returns the id of the branch's part at an index.
func (x XID) Part(index int, database string) PartID {
	return PartID(string(x) + "." + strconv.Itoa(index) + "." + database)
}

// Split takes an id apart. ok is false for any text that [XID.Part] could not have made.
func (p PartID) Split() (xid XID, index int, database string, ok bool) {
	fields := strings.Split(string(p), ".")
	if len(fields) != 4 {
		return "", 0, "", false
	}
	xid, database = XID(p[:len(fields[0])+1+len(fields[1])]), fields[3]
	index, _ = strconv.Atoi(fields[2])
	return xid, index, database, xid.Check() == nil && isNumberBelow(fields[2], MaxParts) && CheckName(database) == nil
}

// MariaDB returns the id as XA statements take it: the XID as gtrid, and the rest as bqual.
func (p PartID) MariaDB() string {
	xid, _, _, _ := p.Split()
	return "'" + string(xid) + "','" + string(p[len(xid)+1:]) + "'"
}

// CheckName returns an error unless name can name a database.
func CheckName(name string) error {
	unfit := func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' }
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, unfit) {
		return BadRequest(`a database's name is 1 to %d small letters, digits, "-" or "_"`, maxName)
	}
	return nil
}

func isHex(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return (c < '0' || c > '9') && (c < 'a' || c > 'f') })
}

// isNumberBelow accepts one spelling of each number, so that no two ids name one thing.
func isNumberBelow(text string, limit int) bool {
	n, err := strconv.Atoi(text)
	return err == nil && n >= 0 && n < limit && strconv.Itoa(n) == text
}
