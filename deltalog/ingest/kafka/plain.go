package kafka

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// decodePlain is the default Decoder. It reads a message as the engine reads the text of any struct.
func decodePlain(texts [][]byte, columns schema.Schema) (arrow.RecordBatch, map[int]error, error) {
	if len(columns) == 0 {
		return nil, nil, errors.New("the messages have no columns to go to: create the table first, or set Options.Decode")
	}
	builder, marks := array.NewRecordBuilder(memory.DefaultAllocator, columns.Arrow()), absent.NewBuilder(columns)
	bad, bits, fillsItself := map[int]error{}, absent.Bits(columns, 0), slices.ContainsFunc(columns, meta.FillsItself)
	for i, text := range texts {
		row, given, err := parsePlain(text, columns)
		if err != nil {
			bad[i] = err
			continue
		}
		for column, value := range row {
			if values.Append(builder.Field(column), value); value == nil && fillsItself && !given[column] {
				marks.Mark(i-len(bad), bits[column])
			}
		}
	}
	return absent.With(builder.NewRecordBatch(), marks.Finish(len(texts)-len(bad))), bad, nil
}

// parsePlain also says which of the columns a message names.
func parsePlain(text []byte, columns schema.Schema) (row []any, given []bool, err error) {
	if !utf8.Valid(text) {
		return nil, nil, errors.New("the message is not UTF-8")
	}
	parsed, err := values.Parse(schema.Type{Kind: schema.Struct, Fields: columns}, string(text))
	if err != nil {
		return nil, nil, err
	}
	given, err = givenFields(gjson.ParseBytes(text), columns)
	return parsed.([]any), given, err
}

// givenFields says which fields an object names, and refuses one that is named twice at any depth.
func givenFields(object gjson.Result, fields schema.Schema) (given []bool, err error) {
	given = make([]bool, len(fields))
	object.ForEach(func(name, value gjson.Result) bool {
		if i := fields.Index(name.Str); i >= 0 && given[i] {
			err = fmt.Errorf("the message has the field %s twice", schema.QuoteName(name.Str))
		} else if i >= 0 {
			given[i], err = true, checkRepeats(value, fields[i].Type)
		}
		return err == nil
	})
	return given, err
}

func checkRepeats(value gjson.Result, t schema.Type) (err error) {
	if t.Kind == schema.Struct {
		_, err = givenFields(value, t.Fields)
	} else if t.Elem != nil && t.Elem.Kind.IsNested() {
		value.ForEach(func(_, element gjson.Result) bool {
			err = checkRepeats(element, *t.Elem)
			return err == nil
		})
	}
	return err
}
