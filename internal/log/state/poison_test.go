//go:build poison

package state

import (
	"bytes"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/logstore"
)

func TestACommitsBytesArePoisonedOnceItIsDecoded(t *testing.T) {
	log, file := &Log{Store: logstore.Memory()}, namedCommit(0)
	if err := log.Store.Create(t.Context(), file.name, []byte("{}\n")); err != nil {
		t.Fatal(err)
	}
	var kept []byte
	_, err := log.decodeCommit(t.Context(), file, func(data []byte) ([]actions.Action, error) {
		kept = data
		return nil, nil
	})
	if err != nil || !bytes.Equal(kept, bytes.Repeat([]byte{poison.Byte}, 3)) {
		t.Errorf("got %q, %v", kept, err)
	}
}
