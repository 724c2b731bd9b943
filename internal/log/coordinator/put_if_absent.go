package coordinator

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// ErrMayNotLast comes with an Unknown outcome that no further call can settle: the
// commit is there, but a power cut might take it away.
var ErrMayNotLast = errors.New("the commit may not be durable")

// PutIfAbsent gives version N to the writer that creates _delta_log/N.json.
type PutIfAbsent struct{ Store logstore.Store }

func (p PutIfAbsent) Commit(ctx context.Context, version int64, data []byte) (Outcome, error) {
	answer := p.Store.Create(ctx, logfile.CommitName(version), data)
	outcome, err := Judge(ctx, p, p.Store, version, data, answer)
	// A disk that failed after making the file may have failed to sync it.
	if outcome == Won && answer != nil && !errors.Is(answer, fs.ErrExist) && !logstore.CapabilitiesOf(p.Store).DurableOnceVisible {
		return Unknown, errs.Mark(ErrMayNotLast, answer)
	}
	return outcome, err
}

func (p PutIfAbsent) ReadCommit(ctx context.Context, version int64) ([]byte, error) {
	return logstore.ReadAll(ctx, p.Store, logfile.CommitName(version))
}

func (p PutIfAbsent) Tail(ctx context.Context, from int64) iter.Seq2[logstore.Object, error] {
	options := logstore.ListOptions{Dir: logfile.Dir}
	if from > 0 {
		options.After = logfile.Prefix(from)
	}
	return p.Store.List(ctx, options)
}

// Freshness lets a busy writer commit without a read, and is far shorter than any log retention.
func (PutIfAbsent) Freshness() time.Duration { return 5 * time.Second }
