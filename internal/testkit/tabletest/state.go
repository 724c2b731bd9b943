package tabletest

import (
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

// State returns the table's newest snapshot as the packages below the engine take it.
func State(t testing.TB, table *deltalog.Table) *state.Snapshot {
	t.Helper()
	return (*engine.Snapshot)(Latest(t, table)).State()
}
