package debezium

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var noSchema = &fieldSchema{}

// decode returns a field's value as one of some type. It fails rather than change the value.
func (r *reader) decode(value gjson.Result, s *fieldSchema, to schema.Type) (any, error) {
	switch s = cmp.Or(s, noSchema); {
	case value.Type == gjson.Null:
		return nil, nil
	case to.Kind == schema.Array && value.IsArray(), (to.Kind == schema.Map || to.Kind == schema.Struct) && value.IsObject():
		return r.decodeNested(value, s, to)
	case to.Kind == schema.Boolean && (value.Raw == "0" || value.Raw == "1"):
		return value.Raw == "1", nil // MySQL has no other booleans
	case to.Kind == schema.Binary && s.Type == "string":
		return nil, errors.New("it is text, which may spell bytes in several ways: set the connector's binary.handling.mode to bytes, or make the column a STRING")
	}
	text, err := r.spell(value, s, to.Kind)
	if err != nil {
		return nil, err
	}
	if r.TruncateTimes && (to.Kind == schema.Timestamp || to.Kind == schema.TimestampNTZ) {
		if clock, offset, isTime := values.ParseTime(text); isTime {
			text = clock.Add(-offset).Format("2006-01-02 15:04:05.999999")
		}
	}
	decoded, err := values.Parse(to, text)
	if err != nil && s == noSchema && value.Type == gjson.String && isNumber(to.Kind) {
		err = fmt.Errorf("%w; if it is a decimal in base64, its scale is in the schema part: keep that, or set the connector's decimal.handling.mode to string", err)
	}
	return decoded, err
}

func isNumber(kind schema.Kind) bool { return kind >= schema.Byte && kind <= schema.Decimal }

func (r *reader) decodeNested(value gjson.Result, s *fieldSchema, to schema.Type) (_ any, err error) {
	members, entries := make([]any, len(to.Fields)), []values.Entry{}
	value.ForEach(func(name, member gjson.Result) bool {
		var entry values.Entry
		switch position := to.Fields.Index(name.Str); {
		case to.Kind == schema.Array:
			entry.Value, err = r.decode(member, s.Items, *to.Elem)
			members = append(members, entry.Value)
		case to.Kind == schema.Map:
			if entry.Key, err = values.Parse(*to.Key, name.Str); err == nil {
				entry.Value, err = r.decode(member, s.Values, *to.Elem)
			}
			entries = append(entries, entry)
		case position < 0:
			err = fmt.Errorf("%s has no field %q", to, name.Str)
		case s == noSchema:
			members[position], err = r.decode(member, nil, to.Fields[position].Type)
		default:
			members[position], err = r.decode(member, s.member(name.Str), to.Fields[position].Type)
		}
		return err == nil
	})
	if to.Kind == schema.Map {
		return entries, err
	}
	return members, err
}

// spell returns a value as text that means the same without its logical type.
func (r *reader) spell(value gjson.Result, s *fieldSchema, to schema.Kind) (string, error) {
	means := meanings[s.Name]
	switch {
	case s.Name == fixedDecimal && value.Type == gjson.String:
		return spellDecimal(value.Str, s.Parameters["scale"])
	case value.IsObject() && (s.Name == variableDecimal || s == noSchema && isNumber(to)):
		return spellDecimal(value.Get("value").Str, value.Get("scale").Raw)
	case value.Type == gjson.String && s.Name == "io.debezium.time.IsoDate":
		return strings.TrimSuffix(value.Str, "Z"), nil
	case value.Type == gjson.String && to == schema.Variant && s != noSchema && s.Name != "io.debezium.data.Json":
		return value.Raw, nil
	case value.Type == gjson.String:
		return value.Str, nil
	case value.Type != gjson.Number, isNumber(to):
		return value.Raw, nil
	case means.unit != 0:
	case to == schema.Date && s == noSchema:
		means = meaning{schema.Date, day}
	case to != schema.Timestamp && to != schema.TimestampNTZ:
		return value.Raw, nil
	case r.TimestampUnit == 0:
		return "", fmt.Errorf("no schema part says what the timestamp %.40s counts: keep that part, or give --epoch (TimestampUnit in Go)", value.Raw)
	default:
		means = meaning{schema.TimestampNTZ, r.TimestampUnit}
	}
	count, err := values.Parse(schema.Type{Kind: schema.Long}, value.Raw)
	if err != nil {
		return "", fmt.Errorf("%.40s is no count of a unit of time", value.Raw)
	}
	return means.spell(count.(int64))
}

func (m meaning) spell(count int64) (string, error) {
	if m.kind == schema.Date {
		if count != int64(int32(count)) {
			return "", fmt.Errorf("no date is %d days from 1970", count)
		}
		return string(values.AppendText(nil, schema.Type{Kind: schema.Date}, count)), nil
	}
	perSecond := int64(time.Second / m.unit)
	seconds, nanoseconds := count/perSecond, count%perSecond*int64(m.unit)
	if m.kind == schema.TimestampNTZ {
		return time.Unix(seconds, nanoseconds).UTC().Format("2006-01-02 15:04:05.999999999"), nil
	}
	// A time of day may be 24:00, and MySQL's even negative.
	sign := ""
	if count < 0 {
		sign, seconds, nanoseconds = "-", -seconds, -nanoseconds
	}
	return fmt.Sprintf("%s%02d:%s", sign, seconds/3600, time.Unix(seconds%3600, nanoseconds).UTC().Format("04:05.999999999")), nil
}

// spellDecimal takes the unscaled number in base64, in two's complement with the high byte first.
func spellDecimal(unscaled, scaleText string) (string, error) {
	const largestScale, mostBytes = 1 << 14, 1 << 16
	digits, err := base64.StdEncoding.DecodeString(unscaled)
	scale, scaleErr := strconv.Atoi(scaleText)
	if err != nil || scaleErr != nil || len(digits) == 0 || len(digits) > mostBytes || scale > largestScale || scale < -largestScale {
		return "", fmt.Errorf("%.40q with the scale %.40q is no decimal in base64", unscaled, scaleText)
	}
	number := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	if scale <= 0 {
		return number.String() + strings.Repeat("0", -scale), nil
	}
	text := fmt.Sprintf("%0*d", scale+1+max(-number.Sign(), 0), number)
	return text[:len(text)-scale] + "." + text[len(text)-scale:], nil
}
