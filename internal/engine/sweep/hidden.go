package sweep

import (
	"strings"

	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio/datafile"
)

// IsHidden reports whether a name is of something that is not a table's data.
func IsHidden(table *state.Snapshot, name string) bool {
	for i, segment := range strings.Split(name, "/") {
		switch {
		case retention.IsPartitionDir(table, segment), i == 0 && segment == datafile.ChangeDir:
		case datafile.IsHidden(segment, false), i == 0 && view.OwnsDir(segment):
			return true
		}
	}
	return false
}
