package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const (
	dayLength = 24 * time.Hour
	// zoneSlack exceeds the distance of any zone from UTC. Spark evaluates date
	// functions in the writer's zone, which the log does not record.
	zoneSlack = dayLength
)

// calendarParts are the functions that together name a period, the longest first.
var calendarParts = []string{"year", "month", "day", "hour"}

// longestPeriods bounds the periods that trunc and date_trunc give the start of.
var longestPeriods = map[string]time.Duration{
	"YEAR": 366 * dayLength, "YYYY": 366 * dayLength, "YY": 366 * dayLength, "QUARTER": 92 * dayLength,
	"MONTH": 31 * dayLength, "MM": 31 * dayLength, "MON": 31 * dayLength, "WEEK": 7 * dayLength,
	"DAY": dayLength, "DD": dayLength, "HOUR": time.Hour, "MINUTE": time.Minute, "SECOND": time.Second,
}

// Derivation is an expression of one column, its source, read backwards: it
// tells what the source can have been, given the result.
type Derivation struct {
	bound  *Bound
	source schema.Type
	// part counts from 1 in calendarParts.
	part int
	// period returns the times that give a result, without the end.
	period          func(result any) (start, end time.Time, ok bool)
	zoned, isPrefix bool
	// width is set for an integer that is rounded down to a multiple of it.
	width int64
}

// Derivation returns nil unless b reads exactly one scalar.
func (b *Bound) Derivation() *Derivation {
	if len(b.paths) != 1 {
		return nil
	}
	d := &Derivation{bound: b}
	b.root.contains(func(n *node) bool {
		d.source = n.typ
		return n.op == columnOp
	})
	if !isScalar(d.source) {
		return nil
	}
	d.zoned = d.source.Kind == schema.Timestamp
	d.recognize(b.source)
	return d
}

func (d *Derivation) recognize(e *Expr) {
	name, result := strings.ToLower(e.name), d.bound.Type()
	if isInteger(d.source) && isInteger(result) {
		d.width = widthOf(e)
	}
	if e.syntax == castSyntax && e.args[0].Function() == "date_trunc" && e.typ.Equal(result) {
		e, name = e.args[0], "date_trunc"
	} else if e.syntax == castSyntax && e.typ.Kind == schema.Date {
		name = "date"
	} else if e.syntax != callSyntax {
		return
	}
	at := 0
	if name == "date_trunc" {
		at = 1
	}
	if len(e.args) <= at || e.args[at].syntax != columnSyntax {
		return
	}
	if name == "substring" || name == "substr" {
		length, _ := e.args[len(e.args)-1].value.(int64)
		d.isPrefix = len(e.args) == 3 && (e.args[1].value == int64(0) || e.args[1].value == int64(1)) && length > 0 &&
			d.source.Kind == schema.String && result.Kind == schema.String
	}
	if !isDatetime(d.source) {
		return
	}
	var option string
	if len(e.args) == 2 {
		option, _ = e.args[1-at].value.(string)
	}
	switch longest := longestPeriods[strings.ToUpper(option)]; {
	case (name == "date" || name == "to_date") && result.Kind == schema.Date:
		d.period = periodFrom(values.Midnight, dayLength)
	case name == "trunc" && longest > dayLength && result.Kind == schema.Date:
		d.period = periodFrom(values.Midnight, longest)
	case name == "date_trunc" && longest > 0 && result.Kind == schema.Date:
		d.period = periodFrom(values.Midnight, max(longest, dayLength))
	case name == "date_trunc" && longest > 0 && isDatetime(result):
		d.period, d.zoned = periodFrom(timeOf, longest), true
	case name == "date_format" && result.Kind == schema.String:
		d.period, d.zoned = periodSpelt(option), true
	case isInteger(result):
		d.part = 1 + slices.Index(calendarParts, strings.TrimSuffix(name, "ofmonth"))
	}
}

// widthOf returns the w of x - pmod(x, w), also where that is spelt with %, or else 0.
func widthOf(e *Expr) int64 {
	if e.syntax != binarySyntax || e.args[0].syntax != columnSyntax || len(e.args[1].args) != 2 {
		return 0
	}
	x, w := e.args[0], e.args[1].args[1]
	width, isLiteral := w.Integer()
	if isLiteral && width > 0 && (e.Equal(Build("? - pmod(?, ?)", x, x, w)) || e.Equal(Build("? - (? % ? + ?) % ?", x, x, w, w, w))) {
		return width
	}
	return 0
}

func periodFrom(toTime func(int64) time.Time, length time.Duration) func(any) (time.Time, time.Time, bool) {
	return func(result any) (start, end time.Time, ok bool) {
		n, ok := result.(int64)
		return toTime(n), toTime(n).Add(length), ok
	}
}

// periodSpelt returns nil unless a pattern has the year in full, and the month,
// day and hour as far as it has any of them.
func periodSpelt(text string) func(any) (time.Time, time.Time, bool) {
	pattern, err := compileTimePattern(text)
	if err != nil {
		return nil
	}
	var letters []byte
	for _, f := range pattern {
		if f.letter == 'y' && f.width != 4 || f.letter != 'y' && f.letter != 0 && f.width != 2 {
			return nil
		} else if f.letter != 0 {
			letters = append(letters, f.letter)
		}
	}
	if len(letters) == 0 || !strings.HasPrefix("yMdHms", string(letters)) {
		return nil
	}
	return func(result any) (start, end time.Time, ok bool) {
		spelt, _ := result.(string)
		start, _, ok = pattern.parse(spelt)
		return start, periodEnd(start, len(letters)), ok
	}
}

// periodEnd ends the period that so many of calendarParts name.
func periodEnd(start time.Time, parts int) time.Time {
	switch parts {
	case 1:
		return start.AddDate(1, 0, 0)
	case 2:
		return start.AddDate(0, 1, 0)
	case 3:
		return start.Add(dayLength)
	}
	return start.Add(time.Hour)
}

// Source returns the path of the column that the expression reads.
func (d *Derivation) Source() []string { return slices.Clone(d.bound.paths[0]) }

// Apply returns the results for some values of the source, unless another
// engine, or the same one in another zone or at another time, might differ.
func (d *Derivation) Apply(inputs []any) (results []any, ok bool) {
	beyondASCII := slices.ContainsFunc(inputs, func(v any) bool {
		text, _ := v.(string)
		return !isASCII([]byte(text))
	})
	hasClock := slices.ContainsFunc(inputs, func(v any) bool {
		text, _ := v.(string)
		return strings.Contains(text, ":")
	})
	varies := func(n *node) bool {
		calls := func(names ...string) bool { return n.op == callOp && slices.Contains(names, n.function.name) }
		if n.op == castOp && n.mode == tryCast && n.args[0].typ.Kind == schema.String && isDatetime(n.typ) {
			// Earlier releases stored null for a time such as 1:2:3.
			return hasClock || n.args[0].op != columnOp || n.typ.Kind == schema.Timestamp
		}
		// Writers, earlier releases among them, differ on the case of letters such as ß, and on the scale of pmod.
		return n.typ.Kind == schema.Timestamp || isFloat(n.typ) || n.body != nil || calls("pmod") && n.typ.Scale > 0 ||
			calls("from_json", "to_json", "get_json_object", "slice") || beyondASCII && calls("upper", "lower", "initcap")
	}
	if len(d.bound.paths[0]) > 1 || d.bound.root.contains(varies) || d.bound.root.volatile ||
		d.bound.source.readsClock() || d.bound.source.contains((*Expr).isApproximate) {
		return nil, false
	}
	columns := make([]arrow.Array, len(d.bound.inputs))
	columns[d.bound.columns[0]] = values.Array(d.source, inputs...)
	column, err := d.bound.Eval(columns, len(inputs))
	if err != nil {
		return nil, false
	}
	for row := range inputs {
		results = append(results, values.At(column, row))
	}
	return results, true
}

// VariesByWriter reports whether another engine or an earlier release may get another result for the same
// row: in the last digits of a number, or by taking other spellings in a cast.
func (b *Bound) VariesByWriter() bool {
	return b.source.contains((*Expr).isApproximate) || b.root.contains(func(n *node) bool {
		if n.op != castOp {
			return n.op == callOp && n.function == positiveRemainder && n.typ.Scale > 0
		}
		from := n.args[0].typ
		return from.Kind == schema.Float && n.typ.Kind == schema.Decimal || isFloat(from) && n.typ.Kind == schema.String ||
			n.mode == tryCast && from.Kind == schema.String && (isFloat(n.typ) || isDatetime(n.typ))
	})
}

// isApproximate finds what writers give other last digits, also where it folds to a constant of an exact type.
func (e *Expr) isApproximate() bool {
	approximate := []string{"float", "pow", "power", "ln", "log", "log2", "log10"}
	return e.typ.Kind == schema.Float || e.syntax == callSyntax && slices.Contains(approximate, strings.ToLower(e.name))
}

// readsClock finds the calls that depend on the time or zone, also where they fold to a constant.
func (e *Expr) readsClock() bool {
	name := strings.ToLower(e.name)
	clocked := name == "now" || name == "current_date" || strings.Contains(name, "time")
	return e.syntax == callSyntax && clocked || e.typ.Kind == schema.Timestamp || slices.ContainsFunc(e.args, (*Expr).readsClock)
}

// SourceRange returns a range that holds the common source of some derivations,
// given their results. An empty string among those counts as null.
func SourceRange(derivations []*Derivation, results []any) Range {
	r := Range{MayBeNull: true, MayHaveValue: true}
	parts := make([]any, len(calendarParts))
	var dated *Derivation
	for i, d := range derivations {
		switch result := results[i]; {
		case d.isPrefix && result == nil:
			r.narrow("", "")
		case d.isPrefix:
			if prefix, _ := result.(string); prefix != "" && prefix[len(prefix)-1] < 0xff {
				above := []byte(prefix)
				above[len(above)-1]++
				r.MayBeNull = false
				r.narrow(prefix, string(above))
			}
		case d.period == nil && d.part == 0 && d.width == 0:
		case result == nil:
			r.MayHaveValue = false
		case d.width > 0:
			r.MayBeNull = false
			// A writer without ANSI mode wraps around below the least integer, which then gives no multiple.
			if low := result.(int64); low%d.width == 0 {
				_, greatest := values.IntegerRange(d.source.Kind)
				r.narrow(low, min(low, greatest-(d.width-1))+d.width-1)
			}
		case d.part > 0:
			r.MayBeNull, parts[d.part-1], dated = false, result, d
		default:
			r.MayBeNull = false
			if start, end, ok := d.period(result); ok {
				d.narrow(&r, start, end)
			}
		}
	}
	if parts[0] != nil {
		clock, known := []int{0, 1, 1, 0}, 0
		for ; known < len(parts) && parts[known] != nil; known++ {
			clock[known] = int(parts[known].(int64))
		}
		start := time.Date(clock[0], time.Month(clock[1]), clock[2], clock[3], 0, 0, 0, time.UTC)
		dated.narrow(&r, start, periodEnd(start, known))
	}
	return r
}

func (d *Derivation) narrow(r *Range, start, end time.Time) {
	if start.Year() < 1 || start.Year() > 9999 {
		return
	}
	if d.zoned {
		start, end = start.Add(-zoneSlack), end.Add(zoneSlack)
	}
	low, high := start.UnixMicro(), end.UnixMicro()-1
	if d.source.Kind == schema.Date {
		low, high = values.FloorDivide(low, values.MicrosPerDay), values.FloorDivide(high, values.MicrosPerDay)
	}
	r.narrow(low, high)
}

func (r *Range) narrow(low, high any) {
	if r.Min == nil || values.Compare(low, r.Min) > 0 {
		r.Min = low
	}
	if r.Max == nil || values.Compare(high, r.Max) < 0 {
		r.Max = high
	}
}
