package state

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
)

// LostHeadError says that the log has traces of versions after its last commit.
// Going on from that commit would show old rows as new, and use a version twice.
type LostHeadError struct {
	// Latest is the last version that is left, or -1, and Lost the last that there was.
	Latest, Lost int64
	// Traces names the files that show it.
	Traces []string
}

// Problem says what is wrong, without what to do.
func (e *LostHeadError) Problem() string {
	return fmt.Sprintf("the log has lost its newest commits, from %s on: %s shows that there was a version %d",
		logfile.CommitName(e.Latest+1), e.Traces[len(e.Traces)-1], e.Lost)
}

func (e *LostHeadError) Error() string {
	return fmt.Sprintf("%v: %s; put them back from a backup, or give them up with deltactl doctor --repair", errs.ErrCorrupt, e.Problem())
}

func (e *LostHeadError) Unwrap() error { return errs.ErrCorrupt }

// checkHead returns a *LostHeadError if a listing shows one. Every trace is written
// after its commit, so a commit that is still missing afterwards is lost.
func (l *Log) checkHead(ctx context.Context, files *listing) error {
	traces := maps.Clone(files.traces)
	if files.hint > files.latest {
		// The hint may be from before the table was made anew.
		written, err := checkpointio.LastWritten(ctx, l.Store)
		if err != nil {
			return err
		}
		if written > files.latest {
			traces[written] = append(traces[written], logfile.Pointer)
		}
	}
	if len(traces) == 0 {
		return nil
	}
	versions := slices.Sorted(maps.Keys(traces))
	lost := &LostHeadError{Latest: files.latest, Lost: versions[len(versions)-1]}
	if _, err := l.findCommit(ctx, files, lost.Lost); !IsGap(err) {
		return err
	}
	for _, version := range versions {
		lost.Traces = append(lost.Traces, traces[version]...)
	}
	return l.unlessManaged(ctx, files, lost)
}
