package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/commit"
)

// breaks holds the batches of each stream that failed and have not landed since,
// in rising order. Its slices are shared, and so are only ever appended to.
type breaks map[string][]failure

type failure struct {
	number int64
	cause  error
}

func (b breaks) note(id *commit.Batch, cause error) {
	if id == nil {
		return
	}
	failed := b[id.AppID]
	i, known := slices.BinarySearchFunc(failed, id.Number, func(f failure, number int64) int { return cmp.Compare(f.number, number) })
	switch {
	case known:
	case i < len(failed):
		b[id.AppID] = slices.Insert(slices.Clip(failed), i, failure{id.Number, cause})
	case i > 0 && errors.Is(cause, ErrStreamBroken):
		b[id.AppID] = append(failed, failure{id.Number, failed[0].cause})
	default:
		b[id.AppID] = append(failed, failure{id.Number, cause})
	}
}

// forget drops the failures that a stream has got past, by a repeat or through another writer.
func (b breaks) forget(app string, last int64) {
	for len(b[app]) > 0 && b[app][0].number <= last {
		b[app] = b[app][1:]
	}
	if len(b[app]) == 0 {
		delete(b, app)
	}
}

// blocking returns an error if a batch would make a failed one be skipped for ever.
func (b breaks) blocking(id *commit.Batch) error {
	failed := b[id.AppID]
	if len(failed) == 0 || id.Number <= failed[0].number || id.After != nil && *id.After < failed[0].number {
		return nil
	}
	// The cause is only quoted, as this batch has not shared its fate.
	return fmt.Errorf("%w: send batch %d of %q again first (it failed with: %.300s)", ErrStreamBroken, failed[0].number, id.AppID, failed[0].cause.Error())
}

// checkLink returns an error unless a chained batch is the next of its application.
func checkLink(id *commit.Batch, last int64, started bool) error {
	if !started {
		last = 0
	}
	if last == *id.After {
		return nil
	}
	return errs.Mark(ErrStreamBroken, fmt.Errorf("batch %d comes after %d, but the application's last batch is %d", id.Number, *id.After, last))
}
