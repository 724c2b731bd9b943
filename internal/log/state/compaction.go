package state

import (
	"fmt"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/redact"
)

// checkReconciled refuses a compaction with two actions for one thing. The order
// of its lines means nothing, so only the commits can tell which is the later.
func (l *Log) checkReconciled(list []actions.Action) error {
	type subject struct {
		kind, name string
		file       fileKey
	}
	seen := make(map[subject]bool, len(list))
	for _, action := range list {
		var about subject
		var path string
		switch {
		case action.Add != nil:
			path, about.file = action.Add.Path, l.keyOf(action.Add.Path, action.Add.DeletionVector)
		case action.Remove != nil:
			path, about.file = action.Remove.Path, l.keyOf(action.Remove.Path, action.Remove.DeletionVector)
		case action.Metadata != nil:
			about.kind = "the metadata"
		case action.Protocol != nil:
			about.kind = "the protocol"
		case action.Txn != nil:
			about = subject{kind: "application ", name: action.Txn.AppID}
		case action.DomainMetadata != nil:
			about = subject{kind: "domain ", name: action.DomainMetadata.Domain}
		default:
			continue
		}
		if seen[about] {
			return fmt.Errorf("the compaction has several actions for %s%s%s", about.kind, about.name, redact.URL(path))
		}
		seen[about] = true
	}
	return nil
}
