package tabletest

import (
	"context"
	"io"
	"iter"
	"testing"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/logstore"
)

func splitRow(t testing.TB, row string) (cells []json.RawMessage) {
	t.Helper()
	OK(t, json.Unmarshal([]byte("["+row+"]"), &cells))
	return cells
}

// Hooked is a store that counts as remote, and whose calls a test can replace.
// A nil hook passes the call on.
type Hooked struct {
	logstore.Store
	OnCreate func(ctx context.Context, name string, data []byte) error
	OnPut    func(ctx context.Context, name string, r io.Reader) error
	OnGet    func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)
	// OnList comes before a listing, and does not replace it.
	OnList func()
}

// URL is that of a bucket.
func (h *Hooked) URL() string { return "s3://hooked/table" }

// Create calls OnCreate.
func (h *Hooked) Create(ctx context.Context, name string, data []byte) error {
	if h.OnCreate != nil {
		return h.OnCreate(ctx, name, data)
	}
	return h.Store.Create(ctx, name, data)
}

// Put calls OnPut.
func (h *Hooked) Put(ctx context.Context, name string, r io.Reader) error {
	if h.OnPut != nil {
		return h.OnPut(ctx, name, r)
	}
	return h.Store.Put(ctx, name, r)
}

// Get calls OnGet.
func (h *Hooked) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if h.OnGet != nil {
		return h.OnGet(ctx, name, offset, length)
	}
	return h.Store.Get(ctx, name, offset, length)
}

// List calls OnList.
func (h *Hooked) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	if h.OnList != nil {
		h.OnList()
	}
	return h.Store.List(ctx, opts)
}
