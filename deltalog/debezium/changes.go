package debezium

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// A batch ends after so many changes, or so many bytes of their rows.
const batchRows, batchBytes = 8192, 16 << 20

// batch collects changes.
type batch struct {
	*reader
	builder     *array.RecordBuilder
	marks       *absent.Builder
	bits        []int
	rows, bytes int
	// row and isGiven are those of the change in hand.
	row     []any
	isGiven []bool
}

func (r *reader) batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		b := &batch{
			reader: r, builder: array.NewRecordBuilder(memory.DefaultAllocator, r.columns.Arrow()), marks: absent.NewBuilder(r.columns),
			bits: absent.Bits(r.columns, 0), row: make([]any, len(r.columns)), isGiven: make([]bool, len(r.columns)),
		}
		err := r.eachEvent(ctx, func(e *event) error {
			if err := b.add(e); err != nil {
				return err
			}
			if (b.rows >= batchRows || b.bytes >= batchBytes) && !yield(b.finish(), nil) {
				return errEnough
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		} else if b.rows > 0 {
			yield(b.finish(), nil)
		}
	}
}

func (b *batch) finish() arrow.RecordBatch {
	finished := absent.With(b.builder.NewRecordBatch(), b.marks.Finish(b.rows))
	b.marks, b.rows, b.bytes = absent.NewBuilder(b.columns), 0, 0
	return finished
}

func (b *batch) add(e *event) error {
	if table := sourceTableOf(e); table != "" && table != b.sourceTable && !b.MixSourceTables {
		return fmt.Errorf("it is of the source table %q, and earlier events are of %q: apply each table's events by themselves, "+
			"or to merge shards give --mix-source-tables (MixSourceTables in Go)", table, b.sourceTable)
	}
	// An update of the key ends the row that had the old one.
	movesKey := e.op == "u" && e.before.IsObject() && b.changesKey(e)
	if e.op == "d" || movesKey {
		if err := b.addChange(e, "d", e.before, false); err != nil || !movesKey {
			return err
		}
	}
	return b.addChange(e, e.op, e.after, e.op == "u" && !movesKey)
}

// sourceTableOf qualifies the name, as tables in two databases or schemas may share it.
func sourceTableOf(e *event) string {
	var db, within, table string
	e.source.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "db":
			db = value.Str
		case "schema":
			within = value.Str
		case "table":
			table = value.Str
		}
		return true
	})
	for _, qualifier := range []string{within, db} {
		if table != "" && qualifier != "" {
			table = qualifier + "." + table
		}
	}
	return table
}

func memberOf(object gjson.Result, name string) (member gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if strings.EqualFold(key.Str, name) {
			member = value
		}
		return !member.Exists()
	})
	return member
}

func (r *reader) changesKey(e *event) bool {
	differs := false
	for _, column := range r.keys {
		was, is := memberOf(e.before, r.columns[column].Name), memberOf(e.after, r.columns[column].Name)
		if was.Type == gjson.Null || r.unavailable.is(is) {
			return false
		}
		differs = differs || was.Raw != is.Raw
	}
	return differs
}

// addChange takes only the key from the row of a delete, as its other fields may be made up.
// Continues says that the row is there already, with the values that the event may leave out.
func (b *batch) addChange(e *event, op string, row gjson.Result, continues bool) (err error) {
	clear(b.row)
	clear(b.isGiven)
	row.ForEach(func(name, value gjson.Result) bool {
		column := b.find(name.Str)
		if b.ignores(name.Str) || op == "d" && !slices.Contains(b.keys, column) {
			return true
		}
		if b.unavailable.is(value) {
			if value = memberOf(e.before, name.Str); op == "d" || value.Type == gjson.Null || b.unavailable.is(value) {
				if !continues {
					err = fmt.Errorf("the event does not have the value of %s, and starts a row, as after a change of the key: "+
						"give the source table REPLICA IDENTITY FULL, and put the value into this event", schema.QuoteName(name.Str))
				}
				return err == nil
			}
		}
		err = b.set(column, name.Str, value, e.rowSchema.member(name.Str))
		return err == nil
	})
	for i := 0; i < len(b.sequence) && err == nil; i++ {
		err = b.setSequence(e, b.sequence[i])
	}
	if err != nil {
		return err
	}
	b.row[b.op], b.isGiven[b.op] = op, true
	for column, value := range b.row {
		if values.Append(b.builder.Field(column), value); !b.isGiven[column] && op != "d" {
			b.marks.Mark(b.rows, b.bits[column])
		}
	}
	b.rows, b.bytes, b.places = b.rows+1, b.bytes+len(row.Raw), append(b.places, e.place)
	return nil
}

func (b *batch) set(column int, name string, value gjson.Result, described *fieldSchema) (err error) {
	switch {
	case column < 0 || column == b.op:
		return errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("%w, and %w", dml.ErrUnusedColumn, meta.NoColumn([]string{name}, b.columns[:b.op])))
	case b.isGiven[column]:
		return fmt.Errorf("the row has the field %s twice", schema.QuoteName(name))
	}
	if b.row[column], err = b.decode(value, described, b.columns[column].Type); err != nil {
		return errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("column %s: %w", schema.QuoteName(name), err))
	}
	b.isGiven[column] = true
	return nil
}

// sourceTimes has the logical types that the times in an event's source lack.
var sourceTimes = map[string]*fieldSchema{
	"ts_ms": {Name: "io.debezium.time.Timestamp"}, "ts_us": {Name: "io.debezium.time.MicroTimestamp"}, "ts_ns": {Name: "io.debezium.time.NanoTimestamp"},
}

func (b *batch) setSequence(e *event, column int) error {
	name := b.columns[column].Name
	field := sourceFieldOf(name)
	value := memberOf(e.source, field)
	switch {
	case b.isGiven[column]:
		return fmt.Errorf("the row has a field %s, whose column is to keep source.%s: give --sequence-by (SequenceBy in Go) with _%[2]s in its place", schema.QuoteName(name), field)
	case !e.source.IsObject():
		return errors.New("it has no source, which orders the events")
	case !value.Exists():
		return fmt.Errorf("its source has no field %s to order it by, only %.300s", schema.QuoteName(field), e.source.Get("@keys").Raw)
	}
	return b.set(column, name, value, sourceTimes[field])
}
