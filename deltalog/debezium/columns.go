package debezium

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// reader makes changes of events. Each has the fields of the row, its sequence and its op.
type reader struct {
	Options
	files       []File
	keyNames    []string
	unavailable placeholder
	schemas     schemaCache

	columns schema.Schema
	// keys, sequence and op are positions among the columns.
	keys, sequence []int
	op             int
	// positions has those of the fields that rows have had, as they spell them.
	positions map[string]int
	// sourceTable is the first that an event names, unless tables may be mixed.
	sourceTable string
	// places has that of each change so far.
	places []place
}

// logPositions lists, for the connectors that have one, the fields of source that tell where in the log an event is.
var logPositions = [][]string{{"lsn"}, {"file", "pos", "row"}, {"commit_lsn", "change_lsn", "event_serial_no"}}

func sourceFieldOf(column string) string { return strings.TrimPrefix(strings.ToLower(column), "_") }

func (r *reader) sequenceNames() (names []string) {
	for _, column := range r.sequence {
		names = append(names, expr.Quote(r.columns[column].Name))
	}
	return names
}

func (r *reader) ignores(column string) bool {
	return slices.ContainsFunc(r.IgnoreColumns, func(name string) bool { return strings.EqualFold(name, column) })
}

// find returns the position of a column, or -1.
func (r *reader) find(name string) int {
	position, known := r.positions[name]
	if !known {
		if position = r.columns.Index(name); position >= 0 {
			r.positions[strings.Clone(name)] = position
		}
	}
	return position
}

func (r *reader) findOrAdd(name string) int {
	if r.find(name) < 0 {
		r.columns = append(r.columns, schema.Field{Name: strings.Clone(name), Nullable: true})
	}
	return r.find(name)
}

func isUntyped(column schema.Field) bool {
	return meta.AnyType(schema.Schema{column}, func(t schema.Type) bool { return t.Kind == schema.Void })
}

// survey settles the columns. They are the table's, and it reads only as many events as the others need.
func (r *reader) survey(ctx context.Context, table schema.Schema) error {
	r.positions = map[string]int{}
	for _, column := range meta.Nullable(table) {
		isKey := slices.ContainsFunc(r.keyNames, func(name string) bool { return strings.EqualFold(meta.UnquoteName(name), column.Name) })
		if isKey {
			r.keys = append(r.keys, len(r.columns))
		} else if column.Metadata[meta.IdentityKey] != nil || r.KeepHistory && (column.Name == "_valid_from" || column.Name == "_valid_to") {
			continue
		}
		r.columns = append(r.columns, schema.Field{Name: column.Name, Type: column.Type, Nullable: true})
	}
	for _, name := range r.SequenceBy {
		r.sequence = append(r.sequence, r.findOrAdd(meta.UnquoteName(strings.TrimPrefix(name, "source."))))
	}
	open := map[int]bool{}
	err := r.eachEvent(ctx, func(e *event) error {
		if err := r.surveyEvent(e, open); err != nil {
			return err
		}
		if r.sourceTable == "" && !r.MixSourceTables {
			if r.sourceTable = strings.Clone(sourceTableOf(e)); r.sourceTable == "" {
				return nil
			}
		}
		if !r.MergeSchema && len(r.IgnoreColumns)+len(open) == 0 && !slices.ContainsFunc(r.columns, isUntyped) {
			return errEnough
		}
		return nil
	})
	if r.sequence == nil {
		r.sequence = []int{r.findOrAdd(logPositions[0][0])} // there is no event to order
	}
	name := "op"
	for r.columns.Index(name) >= 0 {
		name = "_" + name
	}
	r.op, r.columns = len(r.columns), append(r.columns, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true})
	return err
}

func (r *reader) chooseSequence(source gjson.Result) error {
	for _, fields := range logPositions {
		if !slices.ContainsFunc(fields, func(name string) bool { return !source.Get(name).Exists() }) {
			for _, name := range fields {
				r.sequence = append(r.sequence, r.findOrAdd(name))
			}
			return nil
		}
	}
	return errors.New("its source has no position in a log that is known: name the fields that order events with --sequence-by (SequenceBy in Go)")
}

// surveyEvent gives types to the columns that lack one. Open holds those whose type a later value may widen.
func (r *reader) surveyEvent(e *event, open map[int]bool) (err error) {
	if r.sequence == nil {
		if err := r.chooseSequence(e.source); err != nil {
			return err
		}
	}
	observe := func(column int, value gjson.Result, described *fieldSchema) {
		field := &r.columns[column]
		if !isUntyped(*field) && !open[column] || described == nil && (value.Type == gjson.Null || r.unavailable.is(value)) {
			return
		}
		t, typeErr := typeOf(value, described)
		if typeErr != nil {
			err = fmt.Errorf("column %s: %w: add it to the table, with its type", schema.QuoteName(field.Name), typeErr)
		} else if isUntyped(*field) || t.Kind == schema.Double {
			field.Type = t
		}
		if delete(open, column); described == nil && field.Type.Kind == schema.Long && !slices.Contains(r.sequence, column) {
			open[column] = true
		}
	}
	for _, column := range r.sequence {
		name := sourceFieldOf(r.columns[column].Name)
		observe(column, memberOf(e.source, name), e.sourceSchema.member(name))
	}
	e.after.ForEach(func(name, value gjson.Result) bool {
		switch {
		case !e.after.IsObject():
		case r.ignores(name.Str):
			r.findOrAdd(name.Str)
		case r.MergeSchema || r.find(name.Str) >= 0:
			observe(r.findOrAdd(name.Str), value, e.rowSchema.member(name.Str))
		}
		return err == nil
	})
	return err
}
