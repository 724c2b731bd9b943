package conflict_test

import (
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
)

func TestNewDefinitionThatReadTheTableConflictsWithAnAppend(t *testing.T) {
	backfill := conflict.Txn{ReadAll: true, Actions: []actions.Action{{Metadata: &actions.Metadata{}}, {Add: &actions.Add{Path: "old"}}}}
	winner := conflict.Commit{Version: 2, Actions: []actions.Action{{Add: &actions.Add{Path: "new", DataChange: true}}}}
	if conflict.Check(backfill, winner) == nil {
		t.Fatal("a file that the backfill never saw got through")
	}
}
