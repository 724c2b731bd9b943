// Package arbiter is what DynamoDB's coordinator and the S3 store agree on.
package arbiter

import (
	"context"
	"errors"

	"github.com/delta/delta/logstore"
)

// TempDir holds commits that are on their way through DynamoDB, and those that
// have been.
const TempDir = "_delta_log/.tmp"

// Refusal is the error of a Create that a store refuses because it cannot exclude
// other writers by itself. Unlike a method, it gets through a user's wrapper.
type Refusal struct {
	Err error
	// Proceed makes the same call as Creator would, with what reached the store.
	Proceed func(context.Context) error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Creator is a store that can skip that refusal.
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
	err := store.Create(ctx, name, data)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Proceed(ctx)
	}
	return err
}
