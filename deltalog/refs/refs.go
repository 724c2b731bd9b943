// Package refs gives names to versions of a table, and lets writes wait on a branch
// until they are published.
//
// Tags and branches lie beside the log, and making or dropping one commits nothing. Package
// vacuum keeps their files, and they outlast log clean-up. Other engines' vacuums know neither.
//
// A name has up to 100 ASCII letters, digits, dots, dashes and underscores. It starts with a
// letter or a digit, and is not a number.
package refs

import (
	"context"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
)

var (
	// ErrNotFound means that the table has no tag or branch of a name, or that the tag has expired.
	ErrNotFound = ref.ErrNotFound
	// ErrExists means that it has one already, or that one is being made.
	ErrExists = ref.ErrExists
)

// DropOptions adjusts DropTag and DropBranch. Nil means the defaults.
type DropOptions struct {
	// DryRun gives the counts, and deletes nothing.
	DryRun bool
}

// Dropped measures the files that were the tag's or the branch's own. Those of the main line are left to vacuum.
type Dropped struct {
	Files int64 `json:"numDeletedFiles"`
	Bytes int64 `json:"numDeletedBytes"`
}

func logOf(table *deltalog.Table) *state.Log { return (*engine.Table)(table).Log() }

func orDefault[T any](opts *T) T {
	if opts == nil {
		opts = new(T)
	}
	return *opts
}

// versionOf returns the latest version for a nil snapshot.
func versionOf(ctx context.Context, table *deltalog.Table, given *deltalog.Snapshot) (*state.Snapshot, error) {
	latest, err := logOf(table).Latest(ctx)
	if err != nil || given == nil {
		return latest, err
	}
	version := (*engine.Snapshot)(given).State()
	if version.Log.Store.URL() != table.URL() || !latest.Continues(version) {
		return nil, errs.New(errs.ErrNoVersion, "the snapshot belongs to another table")
	}
	return version, nil
}

// list describes those that can be used.
func list[T any](ctx context.Context, table *deltalog.Table, kind pin.Kind, describe func(ref.Ref) T) ([]T, error) {
	log := logOf(table)
	stored, err := ref.List(ctx, log, ref.Selection{Kind: kind})
	if err != nil {
		return nil, err
	}
	all := []T{}
	for _, r := range stored {
		if r.IsFinished() && !r.HasExpired(log.Env.Now()) {
			all = append(all, describe(r))
		}
	}
	return all, nil
}

func drop(ctx context.Context, table *deltalog.Table, kind pin.Kind, name string, opts *DropOptions) (dropped Dropped, err error) {
	defer errs.Recover(&err)
	files, err := ref.Drop(ctx, logOf(table), kind, name, orDefault(opts).DryRun)
	if err != nil {
		return Dropped{}, err
	}
	for _, file := range files {
		dropped.Files, dropped.Bytes = dropped.Files+1, dropped.Bytes+file.Size
	}
	return dropped, nil
}
