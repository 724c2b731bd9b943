package refs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
)

// Tag is a name for one version, which keeps that readable.
type Tag struct {
	Name      string    `json:"name"`
	Version   int64     `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
	// ExpiresAt is zero for a tag that stays until it is dropped.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

func tagOf(r ref.Ref) Tag {
	return Tag{Name: r.Name, Version: r.Version, CreatedAt: r.CreatedAt, ExpiresAt: r.ExpiresAt}
}

// TagOptions adjusts CreateTag. Nil tags the latest version, until the tag is dropped.
type TagOptions struct {
	// At is the version to tag.
	At *deltalog.Snapshot
	// Retain is how long the tag lasts, from now.
	Retain time.Duration
}

// CreateTag names a version. It fails with fs.ErrNotExist if a file of the version
// is gone, and also refuses files that an unfinished vacuum may delete.
func CreateTag(ctx context.Context, table *deltalog.Table, name string, opts *TagOptions) (_ Tag, err error) {
	defer errs.Recover(&err)
	options := orDefault(opts)
	if options.Retain < 0 {
		return Tag{}, fmt.Errorf("a retention cannot be negative, as %s is", options.Retain)
	}
	request := ref.Request{Selection: ref.Selection{Kind: pin.Tag, Name: name}, Retain: options.Retain}
	if request.Of, err = versionOf(ctx, table, options.At); err != nil {
		return Tag{}, err
	}
	// A restore or a clone needs the ledger of change capture. The rows can be read without it.
	if files, err := ledger.Gained(ctx, request.Of.Log.Empty(), request.Of); err == nil {
		request.OtherFiles = files
	} else if !errors.Is(err, errs.ErrDamagedFile) {
		return Tag{}, err
	}
	made, err := ref.Create(ctx, request)
	if err != nil {
		return Tag{}, err
	}
	return tagOf(made), nil
}

// Tags returns a table's tags in the order of their names.
func Tags(ctx context.Context, table *deltalog.Table) (_ []Tag, err error) {
	defer errs.Recover(&err)
	return list(ctx, table, pin.Tag, tagOf)
}

// AtTag returns the version that a tag names, also after that has left the log.
func AtTag(ctx context.Context, table *deltalog.Table, name string) (_ *deltalog.Snapshot, err error) {
	defer errs.Recover(&err)
	tagged, err := ref.Tagged(ctx, logOf(table), name)
	if err != nil {
		return nil, err
	}
	return (*deltalog.Snapshot)(engine.NewSnapshot(tagged)), nil
}

// DropTag lets the next vacuum take the files that only the tag has kept.
func DropTag(ctx context.Context, table *deltalog.Table, name string, opts *DropOptions) (Dropped, error) {
	return drop(ctx, table, pin.Tag, name, opts)
}
