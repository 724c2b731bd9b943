//go:build !poison

package poison

import (
	"reflect"
	"testing"
)

func TestWithoutTheTagNothingIsWrittenOrStored(t *testing.T) {
	kept := []byte("kept")
	if Fill(kept); string(kept) != "kept" {
		t.Errorf("got %q", kept)
	}
	if size := reflect.TypeFor[Guard]().Size(); size != 0 {
		t.Errorf("a guard takes %d bytes", size)
	}
}
