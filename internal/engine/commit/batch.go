package commit

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/log/state"
)

// Batch names one write of one application. Its methods take nil for no batch.
type Batch struct {
	AppID  string
	Number int64
	// After, if set, says that the write holds all that comes after this number.
	After *int64
}

// Check refuses an id that cannot be recorded.
func (b *Batch) Check() error {
	switch {
	case b == nil:
	case b.AppID == "":
		return errors.New("a batch needs an application id")
	case !utf8.ValidString(b.AppID):
		// The log would hold another id, and a repeat would not be recognised.
		return fmt.Errorf("the application id %q is not UTF-8", b.AppID)
	case state.IsEngineApp(b.AppID):
		return fmt.Errorf("the application id %q is kept for erasures and indexes", b.AppID)
	case b.Number == state.NoBatch:
		return fmt.Errorf("the batch id %d stands for no batch", b.Number)
	case b.After != nil && *b.After >= b.Number:
		return fmt.Errorf("batch %d cannot come after %d", b.Number, *b.After)
	}
	return nil
}

// LandedIn reports whether a snapshot already holds the batch.
func (b *Batch) LandedIn(snapshot *state.Snapshot) bool {
	if b == nil {
		return false
	}
	last, found := snapshot.AppVersion(b.AppID)
	return found && last >= b.Number
}

// Overlap returns a conflict if a version, in which the application has got as
// far as last, holds only a part of the batch, and an error if the batch would
// leave a gap, as what belongs there would then be skipped.
func (b *Batch) Overlap(last, version int64) error {
	if b.After == nil || last == *b.After {
		return nil
	}
	if last < *b.After {
		return fmt.Errorf("batch %d of application %q comes after %d, but the table has it only up to %d", b.Number, b.AppID, *b.After, last)
	}
	subject := fmt.Sprintf("application %q, up to %d, which is within this batch", b.AppID, last)
	return &conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: version, Subject: subject}
}

func (b *Batch) overlapIn(snapshot *state.Snapshot) error {
	if b == nil {
		return nil
	}
	if last, found := snapshot.AppVersion(b.AppID); found {
		return b.Overlap(last, snapshot.Version)
	}
	return nil
}
