package deltalog

import (
	"context"
	"iter"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/state"
)

// HistoryEntry describes one commit.
type HistoryEntry struct {
	Version int64 `json:"version"`
	// Timestamp is the time that AtTime goes by: the in-commit timestamp if the
	// table has those, and otherwise the time of the commit's file, made to rise by
	// at least a millisecond a version.
	Timestamp time.Time `json:"timestamp"`
	// Operation is such as "WRITE", or empty if the writer did not say.
	Operation string `json:"operation"`
	// Info is all that the writer said of the commit.
	Info actions.CommitInfo `json:"info"`
	// Batches holds the batch ids that the commit recorded.
	Batches []Position `json:"batches,omitempty"`
	// Readable is nil unless HistoryOptions.CheckReadable is set.
	Readable *bool `json:"readable,omitempty"`
}

// HistoryOptions adjusts HistoryWith. Nil means the defaults.
type HistoryOptions struct {
	// Since and Until, unless zero, leave out the commits before and after those times.
	Since, Until time.Time
	// CheckReadable finds out whether log clean-up and vacuum have left all that each
	// version needs. It looks for the files that later commits removed.
	CheckReadable bool
}

// History yields the commits that are still in the log, newest first. An error
// ends the sequence.
func (t *Table) History(ctx context.Context) iter.Seq2[HistoryEntry, error] {
	return t.HistoryWith(ctx, nil)
}

// HistoryWith is History with options.
func (t *Table) HistoryWith(ctx context.Context, opts *HistoryOptions) iter.Seq2[HistoryEntry, error] {
	options := orDefault(opts)
	return parallel.Generate(func(emit func(HistoryEntry) bool) error {
		latest, err := t.Latest(ctx)
		if err != nil {
			return err
		}
		timeline, err := latest.state().Timeline(ctx)
		if err != nil {
			return err
		}
		readability := timeline.Readability()
		for found, err := range timeline.Entries(ctx, options.CheckReadable) {
			if err != nil || !options.Since.IsZero() && found.Time.Before(options.Since) {
				return err
			}
			entry := HistoryEntry{Version: found.Version, Timestamp: found.Time, Info: found.Info, Batches: positionsIn(found.Actions)}
			if found.Info.Lookup("operation", &entry.Operation); options.CheckReadable {
				readable, err := readability.Of(ctx, found)
				if entry.Readable = &readable; err != nil {
					return err
				}
			}
			if (options.Until.IsZero() || !found.Time.After(options.Until)) && !emit(entry) {
				break
			}
		}
		return nil
	})
}

// Position is how far an application has written.
type Position struct {
	AppID string `json:"appId"`
	Batch int64  `json:"batchId"`
}

// Positions returns what LastBatch would for each application, in the order of their ids.
func (s *Snapshot) Positions() []Position { return positionsIn(s.state().Summary()) }

func positionsIn(list []actions.Action) (positions []Position) {
	for _, action := range list {
		if txn := action.Txn; txn != nil && txn.Version != state.NoBatch && txn.AppID != ledger.AppID && !state.IsEngineApp(txn.AppID) {
			positions = append(positions, Position{txn.AppID, txn.Version})
		}
	}
	return positions
}
