package rowdiff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/casts"
)

// Redefined returns the definition that a commit leaves, which may be the very one
// that it found. That is nil for version 0.
func Redefined(table *meta.Table, commit state.Commit) (*meta.Table, error) {
	var (
		protocol  actions.Protocol
		metadata  actions.Metadata
		redefines bool
	)
	if table != nil {
		protocol, metadata = table.Protocol, table.Metadata
	}
	for _, action := range commit.Actions {
		if action.Protocol != nil {
			protocol, redefines = *action.Protocol, true
		} else if action.Metadata != nil {
			metadata, redefines = *action.Metadata, true
		}
	}
	if !redefines {
		return table, nil
	}
	table, err := meta.New(protocol, metadata)
	if err != nil {
		return nil, fmt.Errorf("version %d: %w", commit.Version, err)
	}
	return table, nil
}

// Keeps reports whether a definition shows all that the files of an earlier one hold.
func Keeps(earlier, later *meta.Table) bool { return layouts{earlier: earlier, later: later}.agree() }

// Replaces reports whether a commit, which leads from one definition to another, leaves the
// rows from before it without a meaning. Dropping a column does not.
func Replaces(commit state.Commit, earlier, later *meta.Table) bool {
	mayDrop := later.Mapping != parquetio.NoMapping && !commit.ChangesRows()
	return earlier != nil && earlier != later && !layouts{earlier, later, mayDrop}.agree()
}

type layouts struct {
	earlier, later *meta.Table
	mayDrop        bool
}

func (l layouts) agree() bool {
	partitions := func(t *meta.Table) (names []string) {
		for _, position := range t.Partitions {
			names = append(names, t.PhysicalName(t.Schema[position]))
		}
		return names
	}
	before, after := schema.Type{Kind: schema.Struct, Fields: l.earlier.OpenSchema()}, schema.Type{Kind: schema.Struct, Fields: l.later.Schema}
	return !l.later.ReusesNamesOf(l.earlier) && slices.Equal(partitions(l.earlier), partitions(l.later)) && l.keeps(before, after)
}

func (l layouts) keeps(before, after schema.Type) bool {
	switch {
	case before.Kind != after.Kind || !before.Kind.IsNested():
		return before.Kind == schema.Void || before.Equal(after) || before.Kind == schema.String && after.Kind == schema.String ||
			casts.Widen.Allows(before, after)
	case before.Kind != schema.Struct:
		return l.keeps(*before.Elem, *after.Elem) && (before.Key == nil || l.keeps(*before.Key, *after.Key))
	}
	for _, field := range before.Fields {
		i := slices.IndexFunc(after.Fields, func(later schema.Field) bool {
			return strings.EqualFold(l.later.PhysicalName(later), l.earlier.PhysicalName(field))
		})
		if i < 0 && !l.mayDrop || i >= 0 && !l.keeps(field.Type, after.Fields[i].Type) {
			return false
		}
	}
	return true
}
