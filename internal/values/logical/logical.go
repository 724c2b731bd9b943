// Package logical tells what the values of a Parquet or Arrow file stand for, where
// the table type that stores them does not: a unit, a zone, a time of day.
package logical

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	json "github.com/goccy/go-json"

	"github.com/delta/delta/internal/base/errs"
)

// Kind is what a value stands for.
type Kind uint8

// The kinds. Those that are stored as integers count a Leaf's Unit.
const (
	Plain Kind = iota
	Timestamp
	// Ticks is a Timestamp that is stored as an integer.
	Ticks
	TimeOfDay
	Duration
	// Months is a duration that counts those.
	Months
	// DaysMillis, MonthsDaysMillis and MonthsDaysNanos are durations that are stored as the
	// bytes of those parts, little-endian. Nanoseconds take eight, and the others four.
	DaysMillis
	MonthsDaysMillis
	MonthsDaysNanos
	// Period is one of pandas' spans of the calendar, stored as its number.
	Period
	UUID
)

// IsDuration reports whether a kind is a length of time.
func (k Kind) IsDuration() bool { return k >= Duration && k <= MonthsDaysNanos }

// Leaf is the meaning of the values at one place.
type Leaf struct {
	// Path has the names of fields, and "element", "key" or "value" within arrays and maps.
	Path []string
	Kind Kind
	Unit time.Duration
	// Zone is empty for the time on a wall clock.
	Zone string
}

// InOtherZone reports whether the writer's clock may differ from that of UTC.
func (l Leaf) InOtherZone() bool {
	return !slices.Contains([]string{"", "UTC", "utc", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00", "+0000"}, l.Zone)
}

// Leaves holds a file's places that are not Plain.
type Leaves map[string]Leaf

func key(path []string) (joined string) {
	for _, name := range path {
		joined += name + "\x00"
	}
	return joined
}

// At returns the meaning of a place.
func (l Leaves) At(path []string) Leaf { return l[key(path)] }

// Set gives a place a meaning.
func (l Leaves) Set(path []string, leaf Leaf) {
	if leaf.Path = path; leaf.Kind == Plain {
		delete(l, key(path))
	} else {
		l[key(path)] = leaf
	}
}

// Extend returns the path of a part.
func Extend(path []string, name string) []string { return append(slices.Clip(path), name) }

// AddArrow adds what some Arrow fields say, which lie at a path.
func (l Leaves) AddArrow(path []string, fields ...arrow.Field) {
	for _, field := range fields {
		l.addArrowField(Extend(path, field.Name), field)
	}
}

var extensions = map[string]Kind{"arrow.uuid": UUID, "pandas.period": Period}

func (l Leaves) addArrowField(path []string, field arrow.Field) {
	extension, _ := field.Metadata.GetValue("ARROW:extension:name")
	l.Set(path, Leaf{Kind: extensions[extension]})
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		l.addArrowField(path, arrow.Field{Type: t.StorageType(), Metadata: arrow.MetadataFrom(map[string]string{"ARROW:extension:name": t.ExtensionName()})})
	case *arrow.DictionaryType:
		l.addArrowField(path, arrow.Field{Type: t.ValueType, Metadata: field.Metadata})
	case *arrow.StructType:
		l.AddArrow(path, t.Fields()...)
	case *arrow.MapType:
		l.addArrowField(Extend(path, "key"), t.KeyField())
		l.addArrowField(Extend(path, "value"), t.ItemField())
	case arrow.ListLikeType:
		l.addArrowField(Extend(path, "element"), t.ElemField())
	case *arrow.TimestampType:
		kind := Timestamp
		if t.Unit == arrow.Nanosecond {
			kind = Ticks // no table type stores it
		}
		l.Set(path, Leaf{Kind: kind, Unit: t.Unit.Multiplier(), Zone: t.TimeZone})
	case *arrow.Date64Type:
		l.Set(path, Leaf{Kind: Timestamp, Unit: time.Millisecond})
	case *arrow.DurationType:
		l.Set(path, Leaf{Kind: Duration, Unit: t.Unit.Multiplier()})
	case *arrow.Time32Type:
		l.Set(path, Leaf{Kind: TimeOfDay, Unit: t.Unit.Multiplier()})
	case *arrow.Time64Type:
		l.Set(path, Leaf{Kind: TimeOfDay, Unit: t.Unit.Multiplier()})
	case *arrow.MonthIntervalType:
		l.Set(path, Leaf{Kind: Months})
	case *arrow.DayTimeIntervalType:
		l.Set(path, Leaf{Kind: DaysMillis})
	case *arrow.MonthDayNanoIntervalType:
		l.Set(path, Leaf{Kind: MonthsDaysNanos})
	}
}

// AddSpark adds the intervals in a schema of Spark's, which it stores as bare integers.
func (l Leaves) AddSpark(schema []byte) {
	var decoded any
	if errs.Decoding(func() error { return json.Unmarshal(schema, &decoded) }) == nil {
		l.addSparkType(nil, decoded)
	}
}

func (l Leaves) addSparkType(path []string, t any) {
	switch t {
	case nil:
		return
	case "interval year", "interval month", "interval year to month":
		l.Set(path, Leaf{Kind: Months})
		return
	}
	if name, _ := t.(string); strings.HasPrefix(name, "interval ") {
		l.Set(path, Leaf{Kind: Duration, Unit: time.Microsecond})
	}
	parts, _ := t.(map[string]any)
	for _, part := range []string{"element", "key", "value"} {
		l.addSparkType(Extend(path, part), parts[part+"Type"])
	}
	fields, _ := parts["fields"].([]any)
	for _, field := range fields {
		members, _ := field.(map[string]any)
		name, _ := members["name"].(string)
		l.addSparkType(Extend(path, name), members["type"])
	}
}
