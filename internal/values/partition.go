package values

import (
	"fmt"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
)

// ParsePartition reads a partition value of the log. The empty string is null.
func ParsePartition(t schema.Type, text string) (any, error) {
	switch {
	case text == "":
		return nil, nil
	case t.Kind == schema.String || t.Kind == schema.Binary:
		return text, nil
	case !t.Kind.IsScalar():
		return nil, notPartitionType(t)
	case t.Kind.IsInterval():
		// Under the table feature for intervals, a column's last field sets no limit.
		v, err := ParseInterval(t, text)
		if err == nil {
			return v.Value, nil
		}
	}
	return Parse(t, text)
}

// FormatPartition writes a partition value for the log. Null is the empty string.
func FormatPartition(t schema.Type, v any) (string, error) {
	switch {
	case v == nil:
		return "", nil
	case t.Kind == schema.String || t.Kind == schema.Binary:
		if !utf8.ValidString(v.(string)) {
			return "", fmt.Errorf("%.64q cannot be a partition value: %w", v, errNotUTF8)
		}
		return v.(string), nil
	case t.Kind == schema.Timestamp:
		return string(AppendTimestamp(nil, v.(int64), "T15:04:05.000000Z")), nil
	case t.Kind == schema.TimestampNTZ:
		return string(AppendTimestamp(nil, v.(int64), " 15:04:05.000000")), nil
	case !t.Kind.IsScalar():
		return "", notPartitionType(t)
	}
	return string(AppendText(nil, t, v)), nil
}

// InWritersZone reports whether a partition value is a TIMESTAMP without a zone.
// We read it in UTC, and Spark in the zone of its session.
func InWritersZone(t schema.Type, text string) bool {
	if t.Kind != schema.Timestamp {
		return false
	}
	s := timeScanner{rest: text}
	if s.date(); s.accept("T") || s.accept(" ") || s.accept("t") {
		s.clock()
	}
	return !s.bad && s.rest == ""
}

func notPartitionType(t schema.Type) error {
	return fmt.Errorf("a partition column cannot be of type %s", t)
}
