package debezium

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

// maxEventBytes keeps a bracket that is never closed from taking all memory.
const maxEventBytes = 256 << 20

// place is where an event starts.
type place struct{ file, line, event int32 }

func (r *reader) blame(at place, err error) error {
	where := fmt.Sprintf("line %d", at.line)
	if at.event != at.line {
		where += fmt.Sprintf(", event %d", at.event)
	}
	if name := r.files[at.file].Name; name != "" {
		where = name + ", " + where
	}
	return fmt.Errorf("%s: %w", where, err)
}

// event is the envelope of a change to a row.
type event struct {
	place
	op                    string
	before, after, source gjson.Result
	// rowSchema and sourceSchema are nil without a schema part.
	rowSchema, sourceSchema *fieldSchema
}

// errEnough ends a visit early.
var errEnough = errors.New("no more events are wanted")

// eachEvent visits the events that change a row.
func (r *reader) eachEvent(ctx context.Context, visit func(*event) error) error {
	for i := range r.files {
		if err := r.eachEventIn(ctx, i, visit); errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) eachEventIn(ctx context.Context, file int, visit func(*event) error) error {
	text, err := r.files[file].Open()
	if err != nil {
		return err
	}
	if closer, closes := text.(io.Closer); closes {
		defer func() { _ = closer.Close() }()
	}
	split, values := &splitter{line: 1}, bufio.NewScanner(text)
	values.Buffer(make([]byte, 1<<16), maxEventBytes)
	values.Split(split.next)
	at := place{file: int32(file), event: 1}
	for ; values.Scan(); at.event++ {
		at.line = split.start
		e, err := r.parseEvent(values.Text())
		if err == nil && e != nil {
			e.place = at
			err = visit(e)
		}
		if err != nil {
			return r.blame(at, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if at.line = split.line; values.Err() != nil {
		return r.blame(at, values.Err())
	}
	return nil
}

// splitter finds the JSON values of a text, by their brackets alone.
type splitter struct {
	// line is that of the next byte, and start that of the last value.
	line, start int32
	inArray     bool
}

func (s *splitter) next(data []byte, atEOF bool) (used int, value []byte, _ error) {
	for ; used < len(data); used++ {
		switch rest := data[used:]; {
		case rest[0] == '\n':
			s.line++
		case rest[0] == ' ', rest[0] == '\t', rest[0] == '\r', rest[0] == ',' && s.inArray:
		case rest[0] == '[' && !s.inArray, rest[0] == ']' && s.inArray:
			s.inArray = !s.inArray
		case bytes.HasPrefix(rest, []byte("\ufeff")):
			used += len("\ufeff") - 1
		case bytes.HasPrefix(rest, []byte("null")):
			s.start = s.line
			return used + len("null"), rest[:len("null")], nil
		case rest[0] != '{' && (atEOF || len(rest) >= len("null")):
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			return 0, nil, fmt.Errorf("a change event is a JSON object, and this is %.40q", line)
		default:
			size := objectSize(rest)
			if size == 0 && atEOF {
				return 0, nil, errors.New("the event is cut short, or a bracket or a quote is missing")
			} else if size == 0 {
				return used, nil, nil
			}
			s.start, s.line = s.line, s.line+int32(bytes.Count(rest[:size], []byte("\n")))
			return used + size, rest[:size], nil
		}
	}
	if atEOF && s.inArray {
		return 0, nil, errors.New("the array of events is cut short")
	}
	return used, nil, nil
}

// objectSize returns that of the object which some text starts with, or 0 if it does not end there.
func objectSize(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
	return 0
}

// parseEvent returns nil for an event that changes no row.
func (r *reader) parseEvent(text string) (_ *event, err error) {
	if !gjson.Valid(text) {
		return nil, errors.New("the event is not valid JSON")
	}
	e, envelope := &event{}, gjson.Parse(text)
	var schemaPart, payload, op gjson.Result
	read := func(name, value gjson.Result) bool {
		switch name.Str {
		case "schema":
			schemaPart = value
		case "payload":
			payload = value
		case "op":
			op = value
		case "before":
			e.before = value
		case "after":
			e.after = value
		case "source":
			e.source = value
		}
		return true
	}
	if envelope.ForEach(read); payload.Exists() {
		envelope = payload
		envelope.ForEach(read)
	}
	switch e.op = op.Str; {
	case envelope.Type == gjson.Null, e.op == "m":
		return nil, nil
	case e.op == "t":
		return nil, errors.New("the event truncates the source table, which is not applied: apply the events before it, " +
			"delete the rows whose sequence is null or below its own, and then apply the events after it")
	case !op.Exists():
		return nil, errors.New("it has no op, so it is no change event of Debezium's; read rows without the envelope as JSON Lines")
	case e.op == "d" && !e.before.IsObject():
		return nil, errors.New("the delete has no row in before, so its key is not known: give the source table a primary key or a replica identity")
	case e.op != "c" && e.op != "r" && e.op != "u" && e.op != "d":
		return nil, fmt.Errorf("its op is %.40s, and not one of c, r, u and d", op.Raw)
	case e.op != "d" && !e.after.IsObject():
		return nil, errors.New("it has no row in after")
	}
	if schemaPart.IsObject() {
		e.rowSchema, e.sourceSchema, err = r.schemas.parse(schemaPart.Raw)
	}
	return e, err
}
