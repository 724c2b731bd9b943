package kafka

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"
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

// flagFor returns the flag that fills a column, or "" if none does.
func (c Columns) flagFor(column string) string {
	switch {
	case column == "":
	case strings.EqualFold(column, c.Key):
		return "--key-column"
	case strings.EqualFold(column, c.Partition):
		return "--partition-column"
	case strings.EqualFold(column, c.Offset):
		return "--offset-column"
	case strings.EqualFold(column, c.Time):
		return "--time-column"
	}
	return ""
}

// checkField refuses a field whose column is taken. The fault is in the options, so it makes no dead letter.
func (c Columns) checkField(name string) error {
	if flag := c.flagFor(name); flag != "" {
		return fmt.Errorf("a message has a field %s of its own, and %s (Columns in Go) fills that column too: leave the flag out, or give it another column", schema.QuoteName(name), flag)
	}
	return nil
}

// checkFields is checkField for all of a message.
func (c Columns) checkFields(text []byte) (err error) {
	if c == (Columns{}) || !json.Valid(text) {
		return nil
	}
	gjson.ParseBytes(text).ForEach(func(name, _ gjson.Result) bool {
		err = c.checkField(name.Str)
		return err == nil
	})
	return err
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
