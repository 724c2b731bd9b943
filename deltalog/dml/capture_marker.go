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
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// marker is a predicate that picks some changes. A field that it names and that the
// source lacks is null, as in a batch in which no change happens to give it.
type marker struct {
	bound *expr.Bound
	// given is the source's columns, and seen is those with the fields that they lack.
	given, seen schema.Schema
}

// pathsIn returns the fields that a predicate names, without an alias.
func (r *captureRequest) pathsIn(predicate *expr.Expr) (paths [][]string) {
	for _, path := range predicate.Names() {
		if len(path) > 1 && slices.Contains(sourceAliases, strings.ToLower(path[0])) && r.source.columns.Index(path[0]) < 0 {
			path = path[1:]
		}
		paths = append(paths, path)
	}
	return paths
}

func (r *captureRequest) markerPaths() [][]string {
	return append(r.pathsIn(r.deleteWhen), r.pathsIn(r.snapshotWhen)...)
}

func (r *captureRequest) isMarkerColumn(name string) bool {
	return slices.ContainsFunc(r.markerPaths(), func(path []string) bool { return strings.EqualFold(path[0], name) })
}

// checkMarkers refuses to take a name for that of an absent column if it may mean something else.
func (r *captureRequest) checkMarkers(table schema.Schema) error {
	for _, predicate := range []*expr.Expr{r.deleteWhen, r.snapshotWhen} {
		paths := r.pathsIn(predicate)
		namesGiven := slices.ContainsFunc(paths, func(path []string) bool { return r.source.columns.Index(path[0]) >= 0 })
		for _, path := range paths {
			if r.source.columns.Index(path[0]) >= 0 || table.Index(path[0]) >= 0 || r.ignores(path[0]) {
				continue
			}
			if len(path) > 1 && slices.Contains(targetAliases, strings.ToLower(path[0])) {
				return errs.New(errs.ErrBadExpression, "the predicate sees only the changes, and %s is of the table: leave out %q", meta.PathName(path), path[0]+".")
			}
			if doubt := r.doubtAbout(path[0], table, namesGiven); doubt != "" {
				return errs.New(errs.ErrBadExpression, "neither the changes nor the table have a column %s; %s\n"+
					"If it is a column that only some batches have, name it in --ignore-columns (IgnoreColumns in Go)", schema.QuoteName(path[0]), doubt)
			}
		}
	}
	return nil
}

// doubtAbout says what else an unknown name may mean, or returns "".
func (r *captureRequest) doubtAbout(name string, table schema.Schema, besideGiven bool) string {
	var others, unknown []string
	for _, field := range r.source.columns {
		if r.isMarkerColumn(field.Name) || r.isKeyOrSequence(field.Name) {
			continue
		}
		if others = append(others, field.Name); table.Index(field.Name) < 0 {
			unknown = append(unknown, schema.QuoteName(field.Name))
		}
	}
	// A name of two letters, such as op, is near too many others.
	switch near := suggest.Nearest(name, others); {
	case near != "" && len(name) > 2:
		return fmt.Sprintf("did you mean %s?", schema.QuoteName(near))
	case besideGiven:
		return "if it is text, put it in quotes: " + expr.Literal(schema.Type{Kind: schema.String}, name)
	case len(unknown) > 0:
		return fmt.Sprintf("the changes have %.300s, which the table lacks", strings.Join(unknown, ", "))
	}
	return ""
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
