package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// fact is a column of what Kafka knows of a message.
type fact struct {
	name string
	kind schema.Kind
	of   func(*kgo.Record) any
}

func (c Columns) facts(keyKind schema.Kind) []fact {
	return slices.DeleteFunc([]fact{
		{c.Key, keyKind, func(r *kgo.Record) any { return bytesOrNull(r.Key) }},
		{c.Partition, schema.Integer, func(r *kgo.Record) any { return int64(r.Partition) }},
		{c.Offset, schema.Long, func(r *kgo.Record) any { return r.Offset }},
		{c.Time, schema.Timestamp, timeOf},
	}, func(f fact) bool { return f.name == "" })
}

func bytesOrNull(data []byte) any {
	if data == nil {
		return nil
	}
	return string(data)
}

// timeOf is null for Kafka's -1, and for a time beyond what tables hold.
func timeOf(r *kgo.Record) any {
	if r.Timestamp.UnixMilli() < 0 || r.Timestamp.Year() > 9999 {
		return nil
	}
	return r.Timestamp.UnixMicro()
}

// withFacts adds columns to some others.
func withFacts(fields []arrow.Field, arrays []arrow.Array, facts []fact, messages []*kgo.Record) arrow.RecordBatch {
	fields, arrays = slices.Clip(fields), slices.Clip(arrays)
	for _, f := range facts {
		t := schema.Type{Kind: f.kind}.Arrow()
		column := array.NewBuilder(memory.DefaultAllocator, t)
		column.Reserve(len(messages))
		for _, r := range messages {
			values.Append(column, f.of(r))
		}
		fields, arrays = append(fields, arrow.Field{Name: f.name, Type: t, Nullable: true}), append(arrays, column.NewArray())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(len(messages)))
}

// decode returns the rows of some messages, or nil, and the messages that they are of. The others get a fault.
func (f *flush) decode(ctx context.Context, messages []*kgo.Record) (arrow.RecordBatch, []*kgo.Record, error) {
	var columns schema.Schema
	if f.head.Exists() {
		columns = slices.Clone(f.head.OpenSchema())
	}
	keyKind := schema.Binary
	if i := columns.Index(f.Columns.Key); i >= 0 && columns[i].Type.Kind == schema.String {
		keyKind = schema.String
		for _, r := range messages {
			if !utf8.Valid(r.Key) {
				f.faults[r] = fmt.Errorf("the key is not UTF-8, and the column %s is a STRING", schema.QuoteName(f.Columns.Key))
			}
		}
	}
	texts, messages, declared, err := f.texts(ctx, f.withoutBad(messages))
	if err != nil || len(messages) == 0 {
		return nil, nil, err
	}
	for i := 0; i < len(declared) && (f.MergeSchema || !f.head.Exists()); i++ {
		columns = meta.Merge(columns, declared[i])
	}
	facts := f.Columns.facts(keyKind)
	isFact := func(name string) bool {
		return slices.ContainsFunc(facts, func(f fact) bool { return strings.EqualFold(f.name, name) })
	}
	for _, fact := range facts {
		if f.head.Exists() && !f.MergeSchema && columns.Index(fact.name) < 0 {
			return nil, nil, fmt.Errorf("the table has no column %s: add it, or give --merge-schema", schema.QuoteName(fact.name))
		}
	}
	rows, bad, err := f.Decode(texts, slices.DeleteFunc(columns, func(c schema.Field) bool { return isFact(c.Name) }))
	if at, isPlaced := errors.AsType[*errs.RecordError](err); isPlaced && at.Record >= 0 && at.Record < int64(len(messages)) {
		return nil, nil, fmt.Errorf("partition %d, offset %d: %w", messages[at.Record].Partition, messages[at.Record].Offset, err)
	} else if err != nil {
		return nil, nil, err
	}
	for i, cause := range bad {
		f.faults[messages[i]] = cause
	}
	if messages = f.withoutBad(messages); len(messages) == 0 {
		return nil, nil, nil
	} else if rows == nil || rows.NumRows() != int64(len(messages)) {
		return nil, nil, fmt.Errorf("the decoder did not give one row for each of the %d messages that it took", len(messages))
	}
	for _, field := range rows.Schema().Fields() {
		if isFact(field.Name) {
			return nil, nil, fmt.Errorf("the messages have a field %s of their own: give the column for their key, partition, offset or time another name", schema.QuoteName(field.Name))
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

// texts returns the JSON of messages, those that have some, and the columns of their Avro schemas.
func (f *flush) texts(ctx context.Context, messages []*kgo.Record) (texts [][]byte, _ []*kgo.Record, declared []schema.Schema, _ error) {
	texts = make([][]byte, 0, len(messages))
	seen := map[*registered]bool{}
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
		if err != nil {
			f.faults[r] = err
			continue
		}
		if texts = append(texts, body); !seen[writer] {
			seen[writer], declared = true, append(declared, writer.columns)
		}
	}
	return texts, f.withoutBad(messages), declared, nil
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

// decodePlain is the default Decoder. It reads a message as the engine reads the text of any struct.
func decodePlain(texts [][]byte, columns schema.Schema) (arrow.RecordBatch, map[int]error, error) {
	if len(columns) == 0 {
		return nil, nil, errors.New("the messages have no columns to go to: create the table first, or set Options.Decode")
	}
	builder, marks := array.NewRecordBuilder(memory.DefaultAllocator, columns.Arrow()), absent.NewBuilder(columns)
	bad, bits, fillsItself := map[int]error{}, absent.Bits(columns, 0), slices.ContainsFunc(columns, meta.FillsItself)
	for i, text := range texts {
		parsed, err := values.Parse(schema.Type{Kind: schema.Struct, Fields: columns}, string(text))
		row, isObject := parsed.([]any)
		if err == nil && !isObject {
			err = errors.New("the message is no JSON object")
		}
		if err != nil {
			bad[i] = err
			continue
		}
		for column, value := range row {
			if values.Append(builder.Field(column), value); value == nil && fillsItself && !hasField(text, columns[column].Name) {
				marks.Mark(i-len(bad), bits[column])
			}
		}
	}
	return absent.With(builder.NewRecordBatch(), marks.Finish(len(texts)-len(bad))), bad, nil
}

func hasField(object []byte, name string) (found bool) {
	gjson.ParseBytes(object).ForEach(func(key, _ gjson.Result) bool {
		found = strings.EqualFold(key.Str, name)
		return !found
	})
	return found
}
