// Package arbiter lets a store that decides commits itself tell the store
// beneath it so, through any wrappers that lie between them.
package arbiter

import "context"

// TempDir holds commits that are on their way through DynamoDB, and those that
// have been.
const TempDir = "_delta_log/.tmp"

type key struct{}

// With marks the calls made with the returned context as already arbitrated.
func With(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Present reports whether a call needs no exclusion from the store that gets it.
func Present(ctx context.Context) bool { return ctx.Value(key{}) != nil }
