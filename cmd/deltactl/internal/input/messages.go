package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/base/errs"
)

// Messages types JSON objects that arrive one by one. Unlike the lines of a file, they may
// have different writers, so none settles how another's numbers and dates are read.
type Messages struct {
	source *source
	// alone has the rules for one message, and together those for a batch that has been respelled.
	alone, together rules
	guessed         map[string]bool
}

// NewMessages has no use for Options.Table, as each call names its columns.
func NewMessages(opts Options) (_ *Messages, err error) {
	s := &source{name: "the messages", format: JSONLines, opts: opts, warner: opts.warner()}
	if s.dialect, err = opts.Dialect.parse(); err != nil {
		return nil, err
	}
	alone := rules{inference: opts.inference(), dialect: &s.dialect, delimiter: ',', syntax: split.JSON{Lines: true, OnePerLine: true}}
	together := alone
	if together.dialect = new(s.dialect); s.dialect.given&marks == 0 {
		together.dialect.given |= point
	}
	return &Messages{s, alone, together, map[string]bool{}}, nil
}

// Decode returns a row for each text that fits some columns, and says by position why the others do not.
func (m *Messages) Decode(texts [][]byte, columns schema.Schema) (arrow.RecordBatch, map[int]error, error) {
	records := make([]textRecord, len(texts))
	for i, text := range texts {
		line, err := onOneLine(text)
		records[i] = textRecord{text: line, length: len(line), line: i + 1, err: err}
	}
	if _, err := m.respell(records, columns); err != nil {
		return nil, nil, err
	}
	rows, bad, err := m.decode(records, columns)
	if err != nil || rows == nil {
		return rows, bad, err
	}
	// Only now is it known which of the new columns hold times.
	found, err := schema.FromArrow(rows.Schema())
	if err != nil {
		return nil, nil, err
	}
	newTimes := slices.DeleteFunc(found, func(column schema.Field) bool {
		i := columns.Index(column.Name)
		return !holdsTime(column.Type) || i >= 0 && holdsTime(columns[i].Type)
	})
	if changed, err := m.respell(records, newTimes); err != nil {
		return nil, nil, err
	} else if changed {
		return m.decode(records, columns)
	}
	return rows, bad, nil
}

func (m *Messages) decode(records []textRecord, columns schema.Schema) (arrow.RecordBatch, map[int]error, error) {
	m.source.survey = newSurvey(m.together.withTable(nil, m.source.opts.NewColumns))
	s := &Stream{
		opts:    StreamOptions{Options: m.source.opts, Target: fixedColumns(columns), MaxRows: len(records), KeepGoing: true, Guessed: m.guessed},
		reader:  &streamReader{source: m.source},
		pending: []piece{{records: records, rows: len(records), rowBytes: 1}},
	}
	chunk, err := s.nextChunk()
	if placed, isPlaced := errors.AsType[*split.Error](err); isPlaced {
		err = errs.InRecord(int64(placed.Line-1), placed.Err)
	}
	if err != nil {
		return nil, nil, err
	}
	bad := map[int]error{}
	for _, reject := range chunk.Rejects {
		bad[int(reject.Record-1)] = reject.Reason
	}
	return chunk.Rows, bad, nil
}

func holdsTime(t schema.Type) bool { return t.Kind == schema.Date || isTimestamp(t) }

// spelledField is a string in a message that is read by a decimal mark or an order of dates.
type spelledField struct {
	column schema.Field
	value  gjson.Result
}

// respell writes the numbers and dates of some columns plainly, each as its message alone would be read.
func (m *Messages) respell(records []textRecord, columns schema.Schema) (changed bool, _ error) {
	r := m.alone.withTable(columns, true)
	for i := 0; i < len(records) && len(columns) > 0; i++ {
		fields := r.spelledFields(records[i].text)
		if len(fields) == 0 {
			continue
		}
		text, err := r.respelled(records[i], fields)
		if errors.As(err, new(doubt)) {
			return false, errs.InRecord(int64(i), err)
		}
		records[i].text, records[i].length, records[i].err, changed = text, len(text), err, true
	}
	return changed, nil
}

func (r *rules) spelledFields(text []byte) (fields []spelledField) {
	gjson.ParseBytes(text).ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.String || slices.Contains(r.dialect.Nulls, value.Str) {
			return true
		}
		if i := r.tableAt.lookUp(name.Str); i >= 0 && r.needsConvention(strings.TrimSpace(value.Str), r.table[i].Type) {
			fields = append(fields, spelledField{r.table[i], value})
		}
		return true
	})
	return fields
}

// needsConvention reports whether a value's meaning rests on one that no flag gives. A clear decimal point is plain.
func (r *rules) needsConvention(text string, t schema.Type) bool {
	var m meanings
	if isNumber(t) && r.dialect.given&marks == 0 {
		m = numberMeanings(text)
	} else if holdsTime(t) && r.dialect.given&orders == 0 {
		m, _ = r.dialect.timeMeanings(text)
	}
	shown, _ := m.shows()
	return shown&^point != 0
}

func (r *rules) respelled(record textRecord, fields []spelledField) (text []byte, _ error) {
	chunk, _ := r.chunkOf([]textRecord{record})
	v := newSurvey(r).observe(chunk)
	if placed, isBroken := errors.AsType[*split.Error](v.err); isBroken {
		return nil, placed.Err
	}
	settled, copied := v.conventions(), 0
	for _, field := range fields {
		own := spelling{dialect: r.dialect, settled: settled[v.names.lookUp(field.column.Name)]}
		plain, err := own.plain(strings.TrimSpace(field.value.Str), field.column.Type)
		if err != nil {
			return nil, within(err, "column %q", field.column.Name)
		}
		text = strconv.AppendQuote(append(text, record.text[copied:field.value.Index]...), plain)
		copied = field.value.Index + len(field.value.Raw)
	}
	return append(text, record.text[copied:]...), nil
}

// onOneLine makes spaces of the line ends between a text's values.
func onOneLine(text []byte) ([]byte, error) {
	if text = bytes.Trim(text, " \t\r\n"); len(text) == 0 {
		return nil, errors.New("the message is empty")
	} else if text[0] != '{' {
		// Within a batch, the error would quote the messages that follow.
		return nil, fmt.Errorf("expected a JSON object, not %.20q", text)
	} else if bytes.IndexByte(text, '\n') < 0 {
		return text, nil
	}
	line, inString, escaped := bytes.Clone(text), false, false
	for i, char := range line {
		switch {
		case char == '\n' && inString:
			return nil, errors.New("invalid JSON: a string holds a line end")
		case char == '\n':
			line[i] = ' '
		case char == '"' && !escaped:
			inString = !inString
		}
		escaped = char == '\\' && !escaped
	}
	return line, nil
}

// fixedColumns is a Target that leaves constraints to whoever writes the rows.
type fixedColumns schema.Schema

func (c fixedColumns) Schema() (schema.Schema, error) { return schema.Schema(c), nil }

func (fixedColumns) Checker(schema.Schema) (func([]arrow.Array, int) error, error) {
	return func([]arrow.Array, int) error { return nil }, nil
}
