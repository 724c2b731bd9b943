package commit

import (
	"context"
	"io"

	"github.com/delta/delta/logstore"
)

// nowhere is the store of a dry run. Its files are made in full, so that counts and errors are the true ones.
type nowhere struct{ logstore.Store }

func (n nowhere) Unwrap() logstore.Store { return n.Store }

func (nowhere) Put(_ context.Context, _ string, r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}
