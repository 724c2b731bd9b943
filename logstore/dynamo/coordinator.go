package dynamo

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// dynamoCoordinator gives version N to the writer that puts its item.
//
// Every claim but the newest is complete: its commit is in the log. So whoever
// finishes the newest one sees a log that has every commit.
type dynamoCoordinator struct {
	files logstore.Store
	items itemTable
	// tablePaths holds our key, then any other that names the same files.
	tablePaths []string
	admitted   atomic.Bool
	// arbiterID is set before admitted is.
	arbiterID atomic.Pointer[string]
}

func (d *dynamoCoordinator) Commit(ctx context.Context, version int64, data []byte) (coordinator.Outcome, error) {
	return coordinator.Judge(ctx, d, d.files, version, data, d.claimAndPublish(ctx, version, data))
}

func (d *dynamoCoordinator) ReadCommit(ctx context.Context, version int64) ([]byte, error) {
	return readFinished(ctx, d, logfile.CommitName(version), func() ([]byte, error) { return d.published().ReadCommit(ctx, version) })
}

func (d *dynamoCoordinator) Tail(ctx context.Context, from int64) iter.Seq2[logstore.Object, error] {
	return d.listFinished(ctx, d.published().Tail(ctx, from))
}

func (d *dynamoCoordinator) Freshness() time.Duration { return d.published().Freshness() }

// published is the log as a reader without DynamoDB sees it.
func (d *dynamoCoordinator) published() coordinator.PutIfAbsent {
	return coordinator.PutIfAbsent{Store: d.files}
}

func (d *dynamoCoordinator) url() string { return d.files.URL() }

// readFinished reads again if a commit that is missing turns out to be claimed.
func readFinished[T any](ctx context.Context, d *dynamoCoordinator, name string, read func() (T, error)) (T, error) {
	result, err := read()
	if !errors.Is(err, fs.ErrNotExist) || logfile.Parse(name).Kind != logfile.Commit {
		return result, err
	}
	newest, finishErr := d.finishNewest(ctx)
	if finishErr != nil {
		return result, finishErr
	}
	if newest == nil || newest.fileName < path.Base(name) {
		return result, err
	}
	return read()
}

// listFinished runs a listing once every claimed commit is in the log.
func (d *dynamoCoordinator) listFinished(ctx context.Context, listing iter.Seq2[logstore.Object, error]) iter.Seq2[logstore.Object, error] {
	return func(yield func(logstore.Object, error) bool) {
		if _, err := d.finishNewest(ctx); err != nil {
			yield(logstore.Object{}, err)
			return
		}
		listing(yield)
	}
}
