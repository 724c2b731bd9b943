package conflict

import (
	"fmt"

	"github.com/delta/delta/internal/base/redact"
)

// Kind is a class of conflict, under the name that Delta on Spark gives it.
type Kind string

// The classes of conflict, in the order that Check looks for them.
const (
	ProtocolChanged        Kind = "ProtocolChanged"
	MetadataChanged        Kind = "MetadataChanged"
	ConcurrentTransaction  Kind = "ConcurrentTransaction"
	ConcurrentAppend       Kind = "ConcurrentAppend"
	ConcurrentDeleteRead   Kind = "ConcurrentDeleteRead"
	ConcurrentDeleteDelete Kind = "ConcurrentDeleteDelete"
)

// Error says that a transaction lost to another. Nothing of it was committed.
type Error struct {
	Kind Kind
	// Winner is the version by which the table had changed.
	Winner int64
	// Subject is the file, application or domain at issue, if there is one.
	Subject string
}

func (e *Error) Error() string {
	what := map[Kind]string{
		ProtocolChanged:        "changed the table's protocol",
		MetadataChanged:        "changed the table's schema, properties or identity",
		ConcurrentTransaction:  "also wrote for " + e.Subject,
		ConcurrentAppend:       "added " + e.Subject + ", which may hold rows that this operation had to read",
		ConcurrentDeleteRead:   "removed " + e.Subject + ", which this operation read",
		ConcurrentDeleteDelete: "removed " + e.Subject + ", which this operation also removes",
	}[e.Kind]
	return fmt.Sprintf("conflict (%s): version %d %s; nothing was committed, so run it again", e.Kind, e.Winner, redact.Text(what))
}

// UnknownOutcomeError says that a commit was sent and may have landed, or may
// still land. Its data files are kept. Only a write that has a batch id is safe
// to repeat without looking at the table's history first.
type UnknownOutcomeError struct {
	// Version is the only version that the commit can have. It is -1, and TxnID
	// empty, if the caller stopped waiting for a commit that goes on.
	Version int64
	// TxnID is the txnId in its commitInfo.
	TxnID string
	// Err is what kept the outcome from being learnt.
	Err error
}

func (e *UnknownOutcomeError) Error() string {
	if e.TxnID == "" {
		return fmt.Sprintf("the outcome of the commit is unknown, as it was still under way: %v", e.Err)
	}
	return fmt.Sprintf("the outcome of the commit is unknown: %v; it has landed if version %d has txnId %s in the history",
		e.Err, e.Version, e.TxnID)
}

func (e *UnknownOutcomeError) Unwrap() error { return e.Err }
