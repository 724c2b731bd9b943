package rows

import (
	"slices"
	"strings"
	"sync"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/table/meta"
)

// checkMissing tells a field that is newer than the rows from one that is misnamed.
// Newest returns the table's latest columns.
func (l *layout) checkMissing(newest func() (schema.Schema, error)) error {
	if err := l.checkMissingAt(nil, sync.OnceValues(newest)); err != nil || l.findsSome() {
		return err
	}
	return l.members[0].mismatchf("%w, nor any other of %s", meta.NoColumn([]string{l.members[0].name}, l.at.typ.Fields), l.goType)
}

// findsSome reports whether the table has any of a struct's members.
func (l *layout) findsSome() bool {
	return slices.ContainsFunc(l.children, func(child *layout) bool { return child.at.typ != nil })
}

func (l *layout) checkMissingAt(path []string, newest func() (schema.Schema, error)) error {
	if l.inner != nil || l.elem != nil {
		return l.children[0].checkMissingAt(path, newest)
	}
	if l.at.stored().Kind != schema.Struct {
		return nil
	}
	for i, child := range l.children {
		within := append(slices.Clip(path), l.typ.Fields[i].Name)
		if child.at.typ != nil {
			if err := child.checkMissingAt(within, newest); err != nil {
				return err
			}
			continue
		}
		later, err := newest()
		if err == nil {
			err = l.checkNewer(i, within, meta.FieldsWithin(later, path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNewer is for a member without a column. Later holds the newest version's fields in its struct.
func (l *layout) checkNewer(member int, path []string, later schema.Schema) error {
	m, stored := l.members[member], l.at.typ.Fields
	if _, positions := l.match(later); positions[member] >= 0 {
		for _, old := range stored {
			if strings.EqualFold(physicalName(old), physicalName(later[positions[member]])) {
				return m.mismatchf("its column is called %s in this version", schema.QuoteName(old.Name))
			}
		}
		return nil
	}
	unread := slices.DeleteFunc(stored.Names(), func(name string) bool { return l.typ.Fields.Index(name) >= 0 })
	// The columns that a scan or a feed adds start with an underscore.
	if strings.HasPrefix(m.name, "_") || suggest.Nearest(m.name, unread) != "" {
		return m.mismatchf("%w", meta.NoColumn(path, stored))
	}
	if !m.nullable {
		return m.mismatchf("%w (if the column is yet to be added, use a pointer)", meta.NoColumn(path, stored))
	}
	return nil
}

func physicalName(field schema.Field) string {
	name := field.Name
	field.Lookup(meta.PhysicalNameKey, &name)
	return name
}
