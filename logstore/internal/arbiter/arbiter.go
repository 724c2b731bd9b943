// Package arbiter is what DynamoDB's coordinator and the S3 store agree on.
package arbiter

import (
	"bytes"
	"context"
	"errors"

	"github.com/delta/delta/logstore"
)

// TempDir holds commits that are on their way through DynamoDB, and those that
// have been.
const TempDir = "_delta_log/.tmp"

// ErrNeeded marks a Create that a store refuses because it cannot exclude other writers by itself.
var ErrNeeded = errors.New("the store needs DynamoDB to decide its commits")

// Creator is a store that can skip those checks.
type Creator interface {
	// CreateArbitrated is Create for a caller that has excluded other writers. It may overwrite.
	CreateArbitrated(ctx context.Context, name string, data []byte) error
}

// Create writes a file that nobody else writes with other bytes. Where the store can,
// it still refuses a name that is taken, as a second defence.
func Create(ctx context.Context, store logstore.Store, name string, data []byte) error {
	if creator, ok := store.(Creator); ok {
		return creator.CreateArbitrated(ctx, name, data)
	}
	// A user's wrapper may hide a Creator.
	if err := store.Create(ctx, name, data); !errors.Is(err, ErrNeeded) {
		return err
	}
	return store.Put(ctx, name, bytes.NewReader(data))
}
