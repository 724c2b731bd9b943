package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/absent"
)

// fieldSet has a bit for each of some fields, by its id. All those of one layout have the same length.
type fieldSet = string

// changedField is a column, or a member of a struct, that a change may give or leave out.
// For a struct with members, it stands for whether that is null.
type changedField struct {
	schema.Field
	id int
	// column is the position in the table. Parent is the struct's among the fields or -1, and member is its own in that.
	column, parent, member int
	// members counts the fields that lie within it, and follow it.
	members int
	// mark is the source's bit for it, or -1 if the source lacks it.
	mark int
}

// fieldLayout lists the fields that changes set, each struct before its members.
type fieldLayout struct {
	list []changedField
	// young lists those that may have been added after a row's last change. A null there is no sign that the change gave it.
	young []int
	// all has every field, and old those that are not young.
	all, old fieldSet
}

func (r *captureRequest) newFieldLayout(l *captureLayout, before *meta.Table, notes *ledger.Ledger) *fieldLayout {
	f, existed, isFirst := &fieldLayout{}, map[string]bool{}, notes.IsNew()
	for path := range meta.Paths(before.Schema) {
		existed[meta.PathName(before.PhysicalPath(path))] = true
	}
	var add func(field changedField, path, given schema.Schema)
	add = func(field changedField, path, given schema.Schema) {
		name, position := meta.PathName(l.table.PhysicalPath(path)), len(f.list)
		var isYoung bool
		if field.id, isYoung = notes.FieldID(name, !isFirst || !existed[name]); isYoung && !r.isKeyOrSequence(path[0].Name) {
			f.young = append(f.young, position)
		}
		// The members of a default could not be told from those that were given.
		if f.list = append(f.list, field); meta.HasDefault(path[0]) {
			return
		}
		marks := absent.Bits(given, field.mark+1)
		for i, member := range field.Type.Fields {
			inner, within := changedField{Field: member, column: field.column, parent: position, member: i, mark: -1}, schema.Schema(nil)
			if j := given.Index(member.Name); j >= 0 {
				inner.mark, within = marks[j], given[j].Type.Fields
			} else if len(given) == 0 {
				inner.mark = field.mark // text that spells a struct gives all of it
			}
			add(inner, append(slices.Clip(path), member), within)
		}
		f.list[position].members = len(f.list) - position - 1
	}
	marks := absent.Bits(r.source.columns, 0)
	for _, column := range l.carried {
		field, given := changedField{Field: l.table.Schema[column], column: column, parent: -1, mark: -1}, schema.Schema(nil)
		if source := l.sources[column]; source >= 0 {
			field.mark, given = marks[source], r.source.columns[source].Type.Fields
		}
		add(field, schema.Schema{field.Field}, given)
	}
	f.all = f.setOf(func(int) bool { return true })
	f.old = f.setOf(func(position int) bool { return !slices.Contains(f.young, position) })
	return f
}

// setOf returns the fields at the positions that pass a test.
func (f *fieldLayout) setOf(has func(position int) bool) fieldSet {
	set := make([]byte, len(f.all))
	for position, field := range f.list {
		for len(set) <= field.id/8 {
			set = append(set, 0)
		}
		bitutil.SetBitTo(set, field.id, has(position))
	}
	return string(set)
}

func (f *fieldLayout) has(set fieldSet, position int) bool {
	id := f.list[position].id
	return id/8 < len(set) && set[id/8]>>(id%8)&1 != 0
}

// current returns a set from the ledger as one of this layout.
func (f *fieldLayout) current(set string) fieldSet {
	return f.setOf(func(position int) bool { return f.has(set, position) })
}

// flatten returns the values of each field in some of the table's columns.
func (f *fieldLayout) flatten(columns []arrow.Array) []arrow.Array {
	flat := make([]arrow.Array, len(f.list))
	for i, field := range f.list {
		if flat[i] = columns[field.column]; field.parent >= 0 {
			flat[i] = memberOf(flat[field.parent], field.member)
		}
	}
	return flat
}

// givenBy returns the fields that each of some changes gives. A null struct gives all of its members.
func (f *fieldLayout) givenBy(columns []arrow.Array, marks arrow.Array) *array.Binary {
	rows, flat := marks.Len(), f.flatten(columns)
	isUniform := marks.NullN() == rows && !slices.ContainsFunc(f.list, func(field changedField) bool { return field.parent >= 0 && field.mark < 0 })
	offsets, content := make([]int32, rows+1), make([]byte, rows*len(f.all))
	for row := range rows {
		offsets[row+1] = offsets[row] + int32(len(f.all))
		set := content[offsets[row]:offsets[row+1]]
		if isUniform && row > 0 {
			copy(set, content)
			continue
		}
		for position := 0; position < len(f.list); position++ {
			field := &f.list[position]
			if field.mark < 0 || absent.Has(marks, row, field.mark) {
				position += field.members
				continue
			}
			if bitutil.SetBit(set, field.id); field.members > 0 && flat[position].IsNull(row) {
				for range field.members {
					position++
					bitutil.SetBit(set, f.list[position].id)
				}
			}
		}
	}
	return newBinary(offsets, content)
}
