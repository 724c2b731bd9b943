package dml

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/stats"
)

// sequenceBounds encloses the first part of the sequences in a file. Each is empty if it is not known.
type sequenceBounds struct{ least, greatest string }

// boundsOf knows none where the sequences are needed anyway: in a history, and to check text. A float's leave out NaN.
func (a *application) boundsOf(file *target) (bounds sequenceBounds) {
	part := a.sequence.parts[0]
	keyType := part.Type
	switch kind := keyType.Kind; {
	case a.KeepHistory, kind == schema.String, kind == schema.Binary, kind == schema.Float, kind == schema.Double:
		return bounds
	case kind <= schema.Long:
		keyType.Kind = schema.Long // which has the same keys, and room for any bound
	}
	statistics := stats.File{Columns: []stats.Column{{Path: []string{a.table.PhysicalName(part)}, Type: part.Type}}}
	statistics.Decode(file.Stats)
	keyOf := func(bound any) string { return string(values.AppendKey(nil, values.Array(keyType, bound), 0)) }
	column := statistics.Columns[0]
	if column.Max != nil {
		bounds.greatest = keyOf(column.Max)
	}
	// A row without a sequence is older than any bound.
	if column.Min != nil && column.NullCount == 0 {
		bounds.least = keyOf(column.Min)
	}
	return bounds
}

// settleByBounds reports whether a row's own sequence cannot matter, and then gives it one that has the same effect.
// Either its changes are newer than all of its file and replace it whole, or they are older and it leaves them no field to set.
func (a *application) settleByBounds(row *storedRow, bounds sequenceBounds) bool {
	areNewer := bounds.greatest != ""
	areOlder := bounds.least != "" && len(a.fields.young) == 0 && a.notes[row.key] == nil
	for next := row.key + 1; next != 0 && (areNewer || areOlder); next = a.index.next[next-1] {
		change := int(next - 1)
		sequence := a.sequences.ValueString(change)
		areOlder = areOlder && sequence < bounds.least
		areNewer = areNewer && sequence[:len(bounds.greatest)] > bounds.greatest && (a.gives.ValueString(change) == a.fields.all || a.tags[change]&deleteTag != 0)
	}
	if areOlder {
		row.from = bounds.least
	}
	return areNewer || areOlder
}
