package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// marker is a predicate that picks some changes. A field that it names and that the
// source lacks is null, as in a batch in which no change happens to give it.
type marker struct {
	bound *expr.Bound
	// given is the source's columns, and seen is those with the fields that they lack.
	given, seen schema.Schema
}

// markerPaths returns the fields that the request's predicates name, without an alias.
func (r *captureRequest) markerPaths() (paths [][]string) {
	for _, predicate := range []*expr.Expr{r.deleteWhen, r.snapshotWhen} {
		if predicate == nil {
			continue
		}
		for _, path := range predicate.Names() {
			if len(path) > 1 && slices.Contains(sourceAliases, strings.ToLower(path[0])) && r.source.columns.Index(path[0]) < 0 {
				path = path[1:]
			}
			paths = append(paths, path)
		}
	}
	return paths
}

func (r *captureRequest) isMarkerColumn(name string) bool {
	return slices.ContainsFunc(r.markerPaths(), func(path []string) bool { return strings.EqualFold(path[0], name) })
}

// checkMarkers refuses to take a name for that of an absent column if it may be one of the source's, misspelt.
func (r *captureRequest) checkMarkers(table schema.Schema) error {
	var others, unknown []string
	for _, field := range r.source.columns {
		if r.isMarkerColumn(field.Name) || r.isKeyOrSequence(field.Name) {
			continue
		}
		if others = append(others, field.Name); table.Index(field.Name) < 0 && !r.ignores(field.Name) {
			unknown = append(unknown, field.Name)
		}
	}
	for _, path := range r.markerPaths() {
		if r.source.columns.Index(path[0]) >= 0 || table.Index(path[0]) >= 0 {
			continue
		}
		// A name of two letters, such as op, is near too many others.
		var meant string
		if len(path[0]) > 2 {
			meant = suggest.Nearest(path[0], others)
		}
		if meant == "" && !r.MergeSchema && len(unknown) > 0 {
			meant = unknown[0]
		}
		if meant != "" {
			return errs.Mark(errs.ErrBadExpression, fmt.Errorf("the changes have no column %s; did you mean %s? If not, give it as null in one change",
				schema.QuoteName(path[0]), schema.QuoteName(meant)))
		}
	}
	return nil
}

// newMarker returns nil for no predicate.
func (r *captureRequest) newMarker(predicate *expr.Expr) (_ *marker, err error) {
	if predicate == nil {
		return nil, nil
	}
	m := &marker{given: r.source.columns, seen: r.source.columns}
	for _, path := range r.markerPaths() {
		m.seen = withPath(m.seen, path)
	}
	relation := expr.Relation{Aliases: sourceAliases, Schema: m.seen}
	if m.bound, err = expr.BindPredicate(predicate, relation); err != nil {
		return nil, err
	}
	return m, expr.CheckSelective(predicate, relation)
}

// withPath adds a VOID at a path, unless something is there.
func withPath(fields schema.Schema, path []string) schema.Schema {
	fields = slices.Clone(fields)
	i := fields.Index(path[0])
	if i < 0 {
		i, fields = len(fields), append(fields, schema.Field{Name: path[0], Nullable: true})
	}
	if t := &fields[i].Type; len(path) > 1 && (t.Kind == schema.Void || t.Kind == schema.Struct) {
		t.Kind, t.Fields = schema.Struct, withPath(t.Fields, path[1:])
	}
	return fields
}

// pick returns the rows of which the predicate is true.
func (m *marker) pick(b block) (_ []int32, err error) {
	if m == nil {
		return nil, nil
	}
	columns := make([]arrow.Array, len(m.seen))
	for _, i := range m.bound.Columns() {
		if i >= len(m.given) {
			columns[i] = values.Repeat(m.seen[i].Type, nil, b.Len)
		} else if columns[i], err = expr.Convert(b.Columns[i], m.given[i].Type, m.seen[i].Type); err != nil {
			return nil, err
		}
	}
	return m.bound.Select(columns, b.Len)
}
