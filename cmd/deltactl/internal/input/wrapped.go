package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// openJSON returns a cutter of the rows, which may lie within one object.
func (s *source) openJSON(cutter *split.Cutter, r *rules, streams bool) (*split.Cutter, split.JSON, error) {
	syntax := cutter.SettleJSON(streams)
	path := s.dialect.RowsAt
	if path == "" && (cutter.Live || s.format == JSONLines) {
		return cutter, syntax, nil
	}
	tape, object, isOnly := cutter.OnlyObject()
	switch {
	case path == "" && isOnly:
		return cutter, syntax, r.checkIsRow(tape, object)
	case path == "":
		return cutter, syntax, nil
	case !isOnly:
		return nil, syntax, fmt.Errorf("--rows-at needs one valid JSON object of at most %d MiB", split.MaxRecord>>20)
	}
	for name := range strings.SplitSeq(path, ".") {
		if object = memberNamed(tape, object, name); object.Kind != split.Array && object.Kind != split.Object {
			return nil, syntax, fmt.Errorf("--rows-at %s: there is no array or object at %q", path, name)
		}
	}
	return cutter.Within(object), split.JSON{}, nil
}

func memberNamed(t *split.Tape, object split.Cell, name string) split.Cell {
	if object.Kind == split.Object {
		for members := t.Members(object); members.More(); {
			if key, value := members.Next(), members.Next(); t.Text(key) == name {
				return value
			}
		}
	}
	return split.Cell{}
}

// checkIsRow refuses a lone object that may be a whole table, unless it has just the table's columns.
func (r *rules) checkIsRow(t *split.Tape, object split.Cell) error {
	const asOneRow = "if it is one row, give --input-format jsonl"
	var values []split.Cell
	fits := true
	for members := t.Members(object); members.More(); {
		name, value := t.Text(members.Next()), members.Next()
		i := r.tableAt.lookUp(name)
		values, fits = append(values, value), fits && i >= 0 && (value.Kind < split.Object || !r.table[i].Type.Kind.IsScalar())
	}
	if fits {
		return nil
	}
	path := findRows(t, object, 0)
	if path != "" && memberNamed(t, object, "data").Kind == split.Array {
		path = "data" // and not a description of its columns
	}
	if path != "" {
		return doubt{fmt.Errorf("the text is one object, with a list of objects at %q: if those are the rows, give --rows-at %[1]s; %s", path, asOneRow)}
	}
	if isFrame(t, object, values) {
		return doubt{fmt.Errorf(`the text is one object that looks like a whole table, as pandas writes one: save it with orient="records"; %s`, asOneRow)}
	}
	return nil
}

// findRows returns the path of a list of objects, near the top.
func findRows(t *split.Tape, object split.Cell, depth int) string {
	for members := t.Members(object); members.More(); {
		name, value := t.Text(members.Next()), members.Next()
		if value.Kind == split.Array {
			if elements := t.Members(value); elements.More() && elements.Next().Kind == split.Object {
				return name
			}
		} else if value.Kind == split.Object && depth < 2 {
			if path := findRows(t, value, depth+1); path != "" {
				return name + "." + path
			}
		}
	}
	return ""
}

// isFrame reports whether values are columns or rows of one size, or the parts of a split frame.
func isFrame(t *split.Tape, object split.Cell, values []split.Cell) bool {
	if memberNamed(t, object, "columns").Kind == split.Array && memberNamed(t, object, "data").Kind == split.Array {
		return true
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(v split.Cell) bool { return v.Kind < split.Object || v.Kind != values[0].Kind }) {
		return false
	}
	first := labelsOf(t, values[0])
	if len(values) == 1 {
		return values[0].Kind == split.Object && len(first) > 0 && !slices.ContainsFunc(first, func(label string) bool { return leadingDigits(label) == 0 })
	}
	return (len(first) > 1 || len(first) == 1 && values[0].Kind == split.Object) &&
		!slices.ContainsFunc(values[1:], func(v split.Cell) bool { return !slices.Equal(labelsOf(t, v), first) })
}

// labelsOf returns an object's names, or an empty one for each element of an array.
func labelsOf(t *split.Tape, value split.Cell) (labels []string) {
	for members := t.Members(value); members.More(); members.Next() {
		if labels = append(labels, ""); value.Kind == split.Object {
			labels[len(labels)-1] = t.Text(members.Next())
		}
	}
	return labels
}
