package dml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// sequenceLayout is the columns that order changes. A sequence is their keys, joined,
// which sort as they do. The empty one is that of a row which no change has made.
type sequenceLayout struct {
	parts schema.Schema
	// sources and columns hold the position of each part in the source, and in the table or -1.
	sources, columns []int
	// widths holds the length of the text in each part, or 0 while none has been seen.
	widths []int
	texts  []textOrder
}

func (r *captureRequest) newSequenceLayout(table schema.Schema) (*sequenceLayout, error) {
	s := &sequenceLayout{widths: make([]int, len(r.sequenceNames)), texts: make([]textOrder, len(r.sequenceNames))}
	var recorded []schema.Type
	if i := table.Index(validFrom); i >= 0 {
		recorded = partsOfType(table[i].Type)
	}
	for i, name := range r.sequenceNames {
		source, column := r.source.columns.Index(meta.UnquoteName(name)), table.Index(meta.UnquoteName(name))
		part := schema.Field{Name: r.source.columns[source].Name, Type: r.source.columns[source].Type}
		switch {
		case column >= 0:
			part = table[column]
		case !r.KeepHistory:
			return nil, errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("each row must keep the sequence of its last change, and %w; "+
				"add it with --merge-schema (MergeSchema in Go)", meta.NoColumn([]string{part.Name}, table)))
		case len(recorded) == len(r.sequenceNames):
			part.Type = recorded[i]
		case part.Type.Kind == schema.Void:
			return nil, errs.InRecord(0, fmt.Errorf("the sequence column %s is null in every change", name))
		}
		if kind := part.Type.Kind; kind < schema.Byte || kind > schema.TimestampNTZ || part.Type.Collation != "" {
			return nil, fmt.Errorf("changes cannot be ordered by %s, which is %s", name, part.Type)
		}
		s.parts, s.sources, s.columns = append(s.parts, part), append(s.sources, source), append(s.columns, column)
	}
	return s, nil
}

// ownColumns returns the positions of the parts in the table, or nil unless it has them all.
func (s *sequenceLayout) ownColumns() []int {
	if slices.Contains(s.columns, -1) {
		return nil
	}
	return s.columns
}

// validityType is that of a column which holds a whole sequence.
func (s *sequenceLayout) validityType() schema.Type {
	if len(s.parts) == 1 {
		return s.parts[0].Type
	}
	t := schema.Type{Kind: schema.Struct}
	for _, part := range s.parts {
		t.Fields = append(t.Fields, schema.Field{Name: part.Name, Type: part.Type, Nullable: true})
	}
	return t
}

func partsOfType(validity schema.Type) (parts []schema.Type) {
	if validity.Kind != schema.Struct {
		return []schema.Type{validity}
	}
	for _, field := range validity.Fields {
		parts = append(parts, field.Type)
	}
	return parts
}

// fits goes by the order of members, as the columns that they are named for may have been renamed.
func (s *sequenceLayout) fits(validity schema.Type) bool {
	return (validity.Kind == schema.Struct) == (len(s.parts) > 1) &&
		slices.EqualFunc(partsOfType(validity), s.parts, func(t schema.Type, part schema.Field) bool { return t.Equal(part.Type) })
}

func (s *sequenceLayout) partsOf(validity arrow.Array) []arrow.Array {
	parts := make([]arrow.Array, len(s.parts))
	for i := range parts {
		if parts[i] = validity; len(parts) > 1 {
			parts[i] = memberOf(validity, i)
		}
	}
	return parts
}

var errUnevenText = errors.New("text is ordered byte by byte, which puts 10 before 9: order by a number or a timestamp, or pad the text to one length")

// checkText refuses a value of a part that may not sort among the others as it is meant.
func (s *sequenceLayout) checkText(part int, text string) (err error) {
	if s.widths[part] = cmp.Or(s.widths[part], len(text)); len(text) != s.widths[part] {
		err = fmt.Errorf("%.64q, and other values of it have %d bytes; %w", text, s.widths[part], errUnevenText)
	} else {
		err = s.texts[part].check(text)
	}
	if err != nil {
		return fmt.Errorf("the sequence column %s has %w", schema.QuoteName(s.parts[part].Name), err)
	}
	return nil
}

// checkEncoded is checkText for each part of a sequence.
func (s *sequenceLayout) checkEncoded(sequence string) (err error) {
	for i := 0; sequence != "" && err == nil && i < len(s.parts); i++ {
		var value any
		value, sequence = values.CutKey(s.parts[i].Type, sequence)
		if text, isText := value.(string); isText && text != "" && s.parts[i].Type.Kind == schema.String {
			err = s.checkText(i, text)
		}
	}
	return err
}

// encode returns the sequences of some rows. With an error, it returns the row at fault.
func (s *sequenceLayout) encode(parts []arrow.Array, rows int) (_ *array.Binary, fault int, _ error) {
	for i, part := range parts {
		text, isText := part.(*array.String)
		for row := 0; isText && row < rows; row++ {
			if text.IsNull(row) {
				continue
			}
			if err := s.checkText(i, text.Value(row)); err != nil {
				return nil, row, err
			}
		}
	}
	return joinParts(parts, rows), 0, nil
}

// joinParts returns the sequences of some rows, which are empty if there are no parts.
func joinParts(parts []arrow.Array, rows int) *array.Binary {
	const numberBytes = 9
	offsets, content := make([]int32, rows+1), make([]byte, 0, rows*len(parts)*numberBytes)
	for row := range rows {
		for i := 0; i < len(parts) && !isNull(parts[0], row); i++ {
			content = values.AppendKey(content, parts[i], row)
		}
		offsets[row+1] = int32(len(content))
	}
	return newBinary(offsets, content)
}

func newBinary(offsets []int32, content []byte) *array.Binary {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(content)}
	return array.NewBinaryData(array.NewData(arrow.BinaryTypes.Binary, len(offsets)-1, buffers, nil, 0, 0))
}

// value returns a sequence as one of validityType.
func (s *sequenceLayout) value(sequence string) any {
	if sequence == "" {
		return nil
	}
	parts := make([]any, len(s.parts))
	for i, part := range s.parts {
		parts[i], sequence = values.CutKey(part.Type, sequence)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return parts
}

func (s *sequenceLayout) describe(sequence string) string {
	described := make([]string, len(s.parts))
	for i, part := range s.parts {
		var value any
		if sequence != "" {
			value, sequence = values.CutKey(part.Type, sequence)
		}
		described[i] = describeValue(part, value)
	}
	return strings.Join(described, ", ")
}

func describeValue(field schema.Field, value any) string {
	return fmt.Sprintf("%s = %.200s", schema.QuoteName(field.Name), values.AppendJSON(nil, field.Type, value))
}
