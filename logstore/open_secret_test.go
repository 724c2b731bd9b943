package logstore_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/logstore"
)

func TestAFileURLWithCredentialsIsNotQuoted(t *testing.T) {
	for _, location := range []string{"file://key:hunter2@host/t", "file://key:dummy/hunter2@host/t"} {
		if _, err := logstore.Open(t.Context(), location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v", location, err)
		}
	}
}
