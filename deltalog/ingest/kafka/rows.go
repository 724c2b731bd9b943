package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/ingest/kafka/internal/avrojson"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/absent"
)

// decode returns the rows of some messages, or nil, and the messages that they are of. The others get a fault.
func (f *flush) decode(ctx context.Context, messages []*kgo.Record) (arrow.RecordBatch, []*kgo.Record, error) {
	columns := f.tableColumns()
	keyKind := schema.Binary
	if i := columns.Index(f.Columns.Key); i >= 0 && columns[i].Type.Kind == schema.String {
		keyKind = schema.String
		for _, r := range messages {
			if !utf8.Valid(r.Key) {
				f.faults[r] = fmt.Errorf("the key is not UTF-8, and the column %s is a STRING", schema.QuoteName(f.Columns.Key))
			}
		}
	}
	texts, messages, columns, err := f.texts(ctx, f.withoutBad(messages))
	if err != nil || len(messages) == 0 {
		return nil, nil, err
	}
	facts := f.Columns.facts(keyKind)
	for _, fact := range facts {
		if f.head.Exists() && !f.MergeSchema && columns.Index(fact.name) < 0 {
			return nil, nil, fmt.Errorf("the table has no column %s: add it, or give --merge-schema", schema.QuoteName(fact.name))
		}
	}
	rows, bad, err := f.Decode(texts, slices.DeleteFunc(columns, func(c schema.Field) bool { return f.Columns.flagFor(c.Name) != "" }))
	if at, isPlaced := errors.AsType[*errs.RecordError](err); isPlaced && at.Record >= 0 && at.Record < int64(len(messages)) {
		return nil, nil, fmt.Errorf("partition %d, offset %d: %w", messages[at.Record].Partition, messages[at.Record].Offset, err)
	} else if err != nil {
		return nil, nil, err
	}
	for _, i := range slices.Sorted(maps.Keys(bad)) {
		if err := f.Columns.checkFields(texts[i]); err != nil {
			return nil, nil, fmt.Errorf("partition %d, offset %d: %w", messages[i].Partition, messages[i].Offset, err)
		}
		f.faults[messages[i]] = bad[i]
	}
	if messages = f.withoutBad(messages); len(messages) == 0 {
		return nil, nil, nil
	} else if rows == nil || rows.NumRows() != int64(len(messages)) {
		return nil, nil, fmt.Errorf("the decoder did not give one row for each of the %d messages that it took", len(messages))
	}
	for _, field := range rows.Schema().Fields() {
		if err := f.Columns.checkField(field.Name); err != nil {
			return nil, nil, err
		}
	}
	return absent.With(withFacts(rows.Schema().Fields(), rows.Columns(), facts, messages), absent.Of(rows)), messages, nil
}

func (f *flush) withoutBad(messages []*kgo.Record) []*kgo.Record {
	if len(f.faults) == 0 {
		return messages
	}
	return slices.DeleteFunc(messages, func(r *kgo.Record) bool { return f.faults[r] != nil })
}

func (f *flush) tableColumns() schema.Schema {
	if !f.head.Exists() {
		return nil
	}
	return slices.Clone(f.head.OpenSchema())
}

// texts returns the JSON of messages, those that have some, and the table's columns with any that their Avro schemas may add.
func (f *flush) texts(ctx context.Context, messages []*kgo.Record) (texts [][]byte, _ []*kgo.Record, columns schema.Schema, _ error) {
	texts, columns = make([][]byte, 0, len(messages)), f.tableColumns()
	clashes := map[*registered]error{}
	for _, r := range messages {
		if f.schemas == nil {
			texts = append(texts, r.Value)
			continue
		}
		writer, body, err := f.schemas.of(ctx, r.Value)
		if err != nil && !errors.Is(err, errNoSchema) {
			return nil, nil, nil, fmt.Errorf("partition %d, offset %d: %w", r.Partition, r.Offset, err)
		}
		if err == nil {
			body, err = writer.json(body)
		}
		if _, isChecked := clashes[writer]; err == nil && !isChecked {
			declared := writer.columns
			if f.Changes != nil {
				declared = f.rowColumns(declared)
			}
			if clashes[writer] = avrojson.CheckColumns(declared, columns); clashes[writer] == nil && (f.MergeSchema || !f.head.Exists()) {
				columns = meta.Merge(columns, declared)
			}
		}
		if err = cmp.Or(err, clashes[writer]); err != nil {
			f.faults[r] = err
			continue
		}
		texts = append(texts, body)
	}
	return texts, f.withoutBad(messages), columns, nil
}

// findRefused gives a fault to each message whose row the table refuses, as for a constraint, and reports whether there is one.
func (f *flush) findRefused(ctx context.Context, rows arrow.RecordBatch, messages []*kgo.Record) bool {
	columns, err := schema.FromArrow(rows.Schema())
	if err != nil {
		return false
	}
	tx, err := (*engine.Table)(f.table).BeginWrite(ctx, columns, f.MergeSchema)
	if err != nil {
		return false
	}
	conformer, conformErr := tx.NewConformer(columns)
	arrays, err := write.Canonical(rows, columns)
	if conformErr != nil || err != nil {
		return false
	}
	before := len(f.faults)
	var search func(from, to int)
	search = func(from, to int) {
		part := make([]arrow.Array, len(arrays))
		for i, a := range arrays {
			part[i] = array.NewSlice(a, int64(from), int64(to))
		}
		if _, err := conformer.Apply(part, to-from); err != nil && to-from == 1 {
			f.faults[messages[from]] = err
		} else if err != nil {
			search(from, (from+to)/2)
			search((from+to)/2, to)
		}
	}
	search(0, len(messages))
	return len(f.faults) > before
}
