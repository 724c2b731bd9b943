package input

import (
	"bytes"
	"context"
	"io"

	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// object is a file in a store. A small one is fetched in one request, for all the readers of a pass.
type object struct {
	ctx   context.Context
	store logstore.Store
	key   string
	size  int64
	whole []byte
}

func (p *Places) object(ctx context.Context, url string) (*object, error) {
	store, key, err := p.Locate(url)
	if err != nil {
		return nil, err
	}
	found, err := p.describe(url)
	return &object{ctx: ctx, store: store, key: key, size: found.Size}, err
}

func (o *object) isSmall() bool { return o.size <= spoolInMemory }

func (o *object) fromStart() (_ io.ReadCloser, err error) {
	if !o.isSmall() {
		return o.store.Get(o.ctx, o.key, 0, -1)
	}
	if o.whole == nil {
		o.whole, err = logstore.ReadAll(o.ctx, o.store, o.key)
	}
	return io.NopCloser(bytes.NewReader(o.whole)), err
}

// ReadAt costs a request. It is not asked for bytes past the end.
func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	if err := storeio.ReadAt(o.ctx, o.store, o.key, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
