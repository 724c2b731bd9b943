//go:build poison

package storeio

import (
	"bytes"
	"io"
	"testing"

	"github.com/delta/delta/internal/base/poison"
)

// keeper breaks the rule that a writer keeps nothing that it is given.
type keeper struct{ kept []byte }

func (k *keeper) Write(p []byte) (int, error) {
	k.kept = p
	return len(p), nil
}

func TestAChunkIsPoisonedOnceItHasBeenRead(t *testing.T) {
	p := newPipe(nil)
	if _, err := p.Write([]byte("abc")); err != nil {
		t.Fatal(err)
	}
	p.end(io.EOF)
	var k keeper
	if _, err := p.WriteTo(&k); err != nil || !bytes.Equal(k.kept, bytes.Repeat([]byte{poison.Byte}, 3)) {
		t.Errorf("got %q, %v", k.kept, err)
	}
}
