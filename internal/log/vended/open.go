package vended

import (
	"context"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

// Taker is a store that can work with a catalog's credentials. Opening it must not take
// the machine's own, as there may be none.
type Taker interface {
	// WithCredentials returns a store of the same files and settings, which uses no others.
	WithCredentials(ctx context.Context, source *Source) (logstore.Store, error)
}

// Open goes through logstore.Open, so a catalog links no cloud, and the program's own settings for the store still hold.
func Open(ctx context.Context, location string, source *Source) (logstore.Store, error) {
	store, err := logstore.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	taker, canTake := store.(Taker)
	if !canTake {
		return nil, errs.New(errs.ErrUnsupported, "the catalog gives credentials for %s, and the store that is registered for it cannot take them: "+
			"register that of package s3, gcs or azure, without a wrapper", location)
	}
	return taker.WithCredentials(ctx, source)
}
