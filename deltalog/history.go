package deltalog

import (
	"context"
	"iter"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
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
}

// History yields the commits that are still in the log, newest first. An error
// ends the sequence.
func (t *Table) History(ctx context.Context) iter.Seq2[HistoryEntry, error] {
	return parallel.Generate(func(emit func(HistoryEntry) bool) error {
		latest, err := t.Latest(ctx)
		if err != nil {
			return err
		}
		timeline, err := latest.state().Timeline(ctx)
		if err != nil {
			return err
		}
		for found, err := range timeline.Entries(ctx) {
			if err != nil {
				return err
			}
			entry := HistoryEntry{Version: found.Version, Timestamp: found.Time, Info: found.Info}
			if found.Info.Lookup("operation", &entry.Operation); !emit(entry) {
				break
			}
		}
		return nil
	})
}
