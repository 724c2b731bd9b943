package input

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/absent"
	"github.com/delta/delta/internal/input/split"
	"github.com/delta/delta/internal/values"
)

var errNull = errors.New("the value is null or missing, and the table says NOT NULL")

// appender gives a field its type, and adds it to a builder.
type appender func(field split.Field) error

// marking is where the members of a struct mark their absence. The zero marking is nowhere.
type marking struct {
	marks *absent.Builder
	first int
}

func newAppender(t schema.Type, nullable bool, b array.Builder, members marking) appender {
	appendValue := newValueAppender(t, b, members)
	emptyIsValue := t.Kind == schema.String || t.Kind == schema.Binary || t.Kind == schema.Variant
	return func(field split.Field) error {
		if field.Kind == split.Text && t.Kind != schema.String {
			field.Text = strings.TrimSpace(field.Text)
		}
		switch {
		case field.Text != "" || emptyIsValue && field.Kind != split.Null || field.Kind == split.String:
			return appendValue(field)
		case !nullable:
			return errNull
		}
		b.AppendNull()
		return nil
	}
}

// newValueAppender has a short cut for the usual form of the commonest types.
// All else, and every error, is left to values.Parse.
func newValueAppender(t schema.Type, b array.Builder, members marking) appender {
	general := func(field split.Field) error {
		if t.Kind == schema.Variant && field.Kind == split.String {
			field.Text = string(values.AppendJSON(nil, schema.Type{Kind: schema.String}, field.Text))
		}
		v, err := values.Parse(t, field.Text)
		if err == nil {
			values.Append(b, v)
		} else if !utf8.ValidString(field.Text) {
			err = fmt.Errorf("%w; --encoding names the file's", err)
		}
		return err
	}
	switch b := b.(type) {
	case *array.StringBuilder:
		return shortCut(b.Append, general, func(text string) (string, bool) { return text, utf8.ValidString(text) })
	case *array.Int64Builder:
		return shortCut(b.Append, general, parseInteger[int64])
	case *array.Int32Builder:
		return shortCut(b.Append, general, parseInteger[int32])
	case *array.Float64Builder:
		return shortCut(b.Append, general, parseDouble)
	case *array.TimestampBuilder:
		if t.Kind == schema.TimestampNTZ {
			return withoutOffset(shortCut(b.Append, general, parseTimestamp))
		}
		return shortCut(b.Append, general, parseTimestamp)
	case *array.MapBuilder:
		return newMapAppender(t, b)
	case *array.ListBuilder:
		element := newAppender(*t.Elem, t.ContainsNull, b.ValueBuilder(), marking{})
		return newNestedAppender(t, b.Append, func(fields []split.Field) error {
			for i, field := range fields {
				if err := element(field); err != nil {
					return fmt.Errorf("element %d: %w", i+1, err)
				}
			}
			return nil
		})
	case *array.StructBuilder:
		if t.Kind == schema.Struct {
			return newNestedAppender(t, b.Append, newRowAppender("field", t.Fields, b.FieldBuilder, members).append)
		}
	}
	return general
}

func shortCut[T any](add func(T), general appender, parse func(string) (T, bool)) appender {
	return func(field split.Field) error {
		v, ok := parse(field.Text)
		if !ok {
			return general(field)
		}
		add(v)
		return nil
	}
}

func parseInteger[T int32 | int64](text string) (T, bool) {
	v, err := strconv.Atoi(text)
	return T(v), err == nil && int(T(v)) == v
}

func parseDouble(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	// ParseFloat also reads hexadecimal, with a p, and digits split by underscores.
	for i := range len(text) {
		if text[i] > '9' {
			return 0, false
		}
	}
	return v, err == nil
}

func parseTimestamp(text string) (arrow.Timestamp, bool) {
	clock, offset, ok := values.ParseTime(text)
	micros, fits := values.Micros(clock.Add(-offset))
	return arrow.Timestamp(micros), ok && fits && clock.Nanosecond()%1000 == 0
}

// withoutOffset refuses a time that could mean either its own clock or that of UTC.
func withoutOffset(appendTime appender) appender {
	return func(field split.Field) error {
		if _, offset, ok := values.ParseTime(field.Text); ok && offset != 0 {
			return fmt.Errorf("%.64q has a time zone, which a TIMESTAMP_NTZ cannot keep: leave it out, or use TIMESTAMP", field.Text)
		}
		return appendTime(field)
	}
}

func newMapAppender(t schema.Type, b *array.MapBuilder) appender {
	key := newAppender(*t.Key, false, b.KeyBuilder(), marking{})
	value := newAppender(*t.Elem, t.ContainsNull, b.ItemBuilder(), marking{})
	seen := map[string]bool{}
	return newNestedAppender(t, b.Append, func(fields []split.Field) error {
		clear(seen)
		for _, field := range fields {
			if seen[field.Name] {
				return fmt.Errorf("the key %.64q appears twice", field.Name)
			}
			seen[field.Name] = true
			if err := errors.Join(key(split.Field{Kind: split.String, Text: field.Name}), value(field)); err != nil {
				return fmt.Errorf("key %.64q: %w", field.Name, err)
			}
		}
		return nil
	})
}

// newNestedAppender reads JSON, whether it is part of a record or a cell of CSV.
func newNestedAppender(t schema.Type, begin func(valid bool), appendMembers func([]split.Field) error) appender {
	opener := "{"
	if t.Kind == schema.Array {
		opener = "["
	}
	var members []split.Field
	return func(field split.Field) (err error) {
		if !strings.HasPrefix(field.Text, opener) {
			return fmt.Errorf("%.64q is not a valid %s", field.Text, t)
		}
		if members, err = split.Members(members[:0], field.Text); err != nil {
			return fmt.Errorf("%.64q is not a valid %s: %w", field.Text, t, err)
		}
		begin(true)
		return appendMembers(members)
	}
}

// rowAppender adds one value to each column, or to each field of a struct.
type rowAppender struct {
	noun      string // "column" or "field"
	index     *nameIndex
	appenders []appender
	filled    []bool
	marks     *absent.Builder
	bits      []int
}

func newRowAppender(noun string, fields schema.Schema, builder func(int) array.Builder, at marking) *rowAppender {
	r := &rowAppender{noun: noun, index: newNameIndex(fields.Names()), filled: make([]bool, len(fields)), marks: at.marks, bits: absent.Bits(fields, at.first)}
	for i, field := range fields {
		r.appenders = append(r.appenders, newAppender(field.Type, field.Nullable, builder(i), marking{at.marks, r.bits[i] + 1}))
	}
	return r
}

func (r *rowAppender) append(fields []split.Field) error {
	clear(r.filled)
	for position, field := range fields {
		i := r.index.find(position, field.Name)
		if i < 0 {
			return unknownName(r.noun, field.Name, r.index.names)
		}
		if r.filled[i] {
			return repeatedName(field.Name)
		}
		r.filled[i] = true
		if err := r.appenders[i](field); err != nil {
			return r.blame(i, err)
		}
	}
	if len(fields) == len(r.filled) {
		return nil
	}
	for i, filled := range r.filled {
		if filled {
			continue
		}
		r.marks.Mark(r.bits[i])
		if err := r.appenders[i](split.Field{Kind: split.Null}); err != nil {
			return r.blame(i, err)
		}
	}
	return nil
}

func (r *rowAppender) blame(i int, err error) error {
	return fmt.Errorf("%s %q: %w", r.noun, r.index.names[i], err)
}
