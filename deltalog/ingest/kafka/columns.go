package kafka

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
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
