package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/storepath"
)

const (
	// PartSize is how much of a stream one request carries.
	PartSize        = 8 << 20
	deletesInFlight = 32
)

// Create keeps the contract of Store.Create. A call of attempt must not send its
// request again unless it was refused, or one that landed could go unnoticed.
func (l *Link) Create(ctx context.Context, store logstore.Store, name string, attempt func(context.Context) error) error {
	if err := errors.Join(storepath.Check(name), ctx.Err()); err != nil {
		return errs.Rejected(err)
	}
	call := l.Begin("create", store.URL()+"/"+name)
	err := Fail("create", store, name, call.Try(ctx, attempt))
	if call.MayHaveLanded() {
		return err
	}
	return errs.Rejected(err)
}

// NextPart takes PartSize bytes from r, or fewer at its end. The buffer starts
// at capacity, so that a small file does not cost a whole part.
func NextPart(r io.Reader, capacity int) ([]byte, error) {
	if held, ok := r.(*bytes.Reader); ok {
		capacity = min(held.Len(), PartSize)
	}
	buffer := bytes.NewBuffer(make([]byte, 0, capacity+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(r, PartSize))
	return buffer.Bytes(), err
}

// Delete calls remove for each name, in parallel, and ignores missing files.
func (l *Link) Delete(ctx context.Context, store logstore.Store, names []string, remove func(context.Context, string) error) error {
	for _, name := range names {
		if err := storepath.Check(name); err != nil {
			return err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(deletesInFlight)
	for _, name := range names {
		if groupCtx.Err() != nil {
			return errors.Join(group.Wait(), ctx.Err())
		}
		group.Go(func() error {
			err := l.Retry(groupCtx, "delete", store, name, func(ctx context.Context) error { return remove(ctx, name) })
			if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}
