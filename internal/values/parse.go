package values

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
)

var (
	errSyntax  = errors.New("invalid syntax")
	errRange   = errors.New("it is out of range")
	errRounded = errors.New("it would have to be rounded")
	errNotUTF8 = errors.New("it is not UTF-8")
	errNullKey = errors.New("a map key is null")
)

// Parse reads what AppendText writes, and never rounds an integer, decimal or
// timestamp. A timestamp without a zone is in UTC. Binary is base64; variants
// and nested types are JSON.
func Parse(t schema.Type, text string) (any, error) {
	v, err := parse(t, text)
	switch {
	case err == nil:
		return v, nil
	case errors.Is(err, errSyntax):
		return nil, fmt.Errorf("%.64q is not a valid %s", text, t)
	}
	return nil, fmt.Errorf("%.64q is not a valid %s: %w", text, t, err)
}

func parse(t schema.Type, text string) (any, error) {
	switch t.Kind {
	case schema.String:
		if !utf8.ValidString(text) {
			return nil, errNotUTF8
		}
		return text, nil
	case schema.Binary:
		data, err := base64.StdEncoding.DecodeString(text)
		return string(data), err
	case schema.Boolean:
		if v := strings.EqualFold(text, "true"); v || strings.EqualFold(text, "false") {
			return v, nil
		}
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return parseInteger(t.Kind, text)
	case schema.Float, schema.Double:
		v, err := strconv.ParseFloat(text, FloatBits(t.Kind))
		if errors.Is(err, strconv.ErrRange) {
			return nil, errRange
		}
		if err == nil && !strings.ContainsAny(text, "xX_") {
			return v, nil
		}
	case schema.Decimal:
		if n, ok := ParseNumeral(text); ok {
			v, exact, fits := n.Decimal(t.Precision, t.Scale)
			return v, lossError(exact, fits)
		}
	case schema.Date:
		if days, ok := parseDate(text); ok {
			return days, nil
		}
	case schema.Timestamp, schema.TimestampNTZ:
		if clock, offset, ok := ParseTime(text); ok {
			micros, fits := Micros(clock.Add(-offset))
			return micros, lossError(clock.Nanosecond()%1000 == 0, fits)
		}
	case schema.YearMonthInterval, schema.DayTimeInterval:
		return parseInterval(t, text)
	case schema.Variant, schema.Array, schema.Map, schema.Struct:
		if json.Valid([]byte(text)) {
			return parseNested(t, []byte(text))
		}
	}
	return nil, errSyntax
}

// FloatBits returns the size of a FLOAT or DOUBLE, as package strconv takes it.
func FloatBits(kind schema.Kind) int {
	if kind == schema.Float {
		return 32
	}
	return 64
}

func lossError(exact, fits bool) error {
	switch {
	case !fits:
		return errRange
	case !exact:
		return errRounded
	}
	return nil
}

func parseInteger(kind schema.Kind, text string) (any, error) {
	v, err := strconv.ParseInt(text, 10, 64)
	exact, fits := true, true
	if err != nil { // 1.0 and 1e3 are whole numbers too
		n, ok := ParseNumeral(text)
		if !ok {
			return nil, errSyntax
		}
		wide, isExact, fitsWide := n.Decimal(MaxPrecision, 0)
		v, fits = Int64(wide)
		exact, fits = isExact, fits && fitsWide
	}
	least, greatest := IntegerRange(kind)
	return v, lossError(exact, fits && v >= least && v <= greatest)
}

// ParseJSON reads what AppendJSON writes. Any scalar may be in quotes.
func ParseJSON(t schema.Type, data []byte) (any, error) {
	text := string(data)
	if text == "null" {
		return nil, nil
	}
	if t.Kind != schema.Variant && strings.HasPrefix(text, `"`) {
		if err := json.Unmarshal(data, &text); err != nil {
			return nil, err
		}
	}
	return Parse(t, text)
}

func parseNested(t schema.Type, data []byte) (any, error) {
	if t.Kind == schema.Variant {
		return parseVariant(data)
	}
	names, members, ok := splitJSON(data, t.Kind != schema.Array)
	if !ok {
		return nil, errSyntax
	}
	var err error
	switch t.Kind {
	case schema.Array:
		elements := make([]any, len(members))
		for i := 0; i < len(members) && err == nil; i++ {
			elements[i], err = ParseJSON(*t.Elem, members[i])
		}
		return elements, err
	case schema.Map:
		entries := make([]Entry, len(members))
		for i := 0; i < len(members) && err == nil; i++ {
			if entries[i].Key, err = Parse(*t.Key, names[i]); err == nil {
				entries[i].Value, err = ParseJSON(*t.Elem, members[i])
			}
		}
		return entries, err
	}
	fields := make([]any, len(t.Fields))
	for i := 0; i < len(members) && err == nil; i++ {
		j := t.Fields.Index(names[i])
		if j < 0 {
			return nil, fmt.Errorf("it has no field %q", names[i])
		}
		fields[j], err = ParseJSON(t.Fields[j].Type, members[i])
	}
	return fields, err
}

// splitJSON returns the members of an object or array in their order.
func splitJSON(data []byte, object bool) (names []string, members []json.RawMessage, ok bool) {
	if !object {
		err := json.Unmarshal(data, &members)
		return nil, members, err == nil && members != nil
	}
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, nil, false
	}
	for decoder.More() {
		var member json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&member) != nil {
			return nil, nil, false
		}
		names, members = append(names, name.(string)), append(members, member)
	}
	return names, members, true
}
