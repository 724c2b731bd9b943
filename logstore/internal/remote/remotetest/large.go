package remotetest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
)

// RunLarge checks that a stream of several parts is published whole or not at all.
func RunLarge(t *testing.T, store logstore.Store) {
	content := make([]byte, 2*remote.PartSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, size := range []int{remote.PartSize, len(content)} {
		if err := store.Put(t.Context(), "large", io.LimitReader(bytes.NewReader(content), int64(size))); err != nil {
			t.Fatal(err)
		}
		broken := io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if err := store.Put(t.Context(), "large", broken); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a stream that breaks after %d bytes: %v", size, err)
		}
		if got, err := logstore.ReadAll(t.Context(), store, "large"); !bytes.Equal(got, content[:size]) {
			t.Errorf("read %d bytes (%v), not the %d of the finished write", len(got), err, size)
		}
	}
}
