package input

import (
	"bytes"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/base/errs"
)

// Messages types JSON objects that arrive one by one, as a stream types its lines.
type Messages struct {
	// source remembers how earlier messages wrote their numbers and dates.
	source  *source
	guessed map[string]bool
}

// NewMessages has no use for Options.Table, as each call names its columns.
func NewMessages(opts Options) (_ *Messages, err error) {
	s := &source{name: "the messages", format: JSONLines, opts: opts, warner: opts.warner()}
	if s.dialect, err = opts.Dialect.parse(); err != nil {
		return nil, err
	}
	lines := rules{inference: opts.inference(), dialect: &s.dialect, delimiter: ',', syntax: split.JSON{Lines: true, OnePerLine: true}}
	s.survey = newSurvey(lines.withTable(nil, opts.NewColumns))
	return &Messages{s, map[string]bool{}}, nil
}

// Decode returns a row for each text that fits some columns, and says by position why the others do not.
func (m *Messages) Decode(texts [][]byte, columns schema.Schema) (arrow.RecordBatch, map[int]error, error) {
	records := make([]textRecord, len(texts))
	for i, text := range texts {
		line, err := onOneLine(text)
		records[i] = textRecord{text: line, length: len(line), line: i + 1, err: err}
	}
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

// onOneLine makes spaces of the line ends between a text's values.
func onOneLine(text []byte) ([]byte, error) {
	if text = bytes.Trim(text, " \t\r\n"); len(text) == 0 {
		return nil, errors.New("the message is empty")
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
