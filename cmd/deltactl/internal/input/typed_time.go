package input

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/logical"
)

// timeUnits is keyed by the names that flags use.
var timeUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

const asText, asInterval = "text", "interval"

func (d Dialect) checkTimeFlags() error {
	switch {
	case d.Epoch != "" && timeUnits[d.Epoch] == 0:
		return fmt.Errorf("--epoch %q is not s, ms, us or ns", d.Epoch)
	case d.TimeAs != "" && d.TimeAs != asText && timeUnits[d.TimeAs] == 0:
		return fmt.Errorf("--time-as %q is not text, s, ms, us or ns", d.TimeAs)
	case d.DurationAs != "" && d.DurationAs != asText && d.DurationAs != asInterval && timeUnits[d.DurationAs] == 0:
		return fmt.Errorf("--duration-as %q is not interval, text, s, ms, us or ns", d.DurationAs)
	}
	return nil
}

func withTruncateFlag(err error) error {
	return fmt.Errorf("%w: give --truncate-times to drop the rest", err)
}

var errTimeRange = errors.New("a time is out of range")

// ticks reads timestamps that are stored as counts of their unit.
func (in interpreter) ticks(leaf logical.Leaf) reading {
	to := schema.Type{Kind: schema.Timestamp}
	if leaf.Zone == "" {
		to.Kind = schema.TimestampNTZ
	}
	return reading{to, func(v any) (any, error) { return in.ticksAsMicros(v.(int64), leaf.Unit) }}
}

func (d *Dialect) ticksAsMicros(ticks int64, unit time.Duration) (int64, error) {
	factor := unit.Microseconds()
	switch {
	case factor == 0 && ticks%1000 != 0 && !d.TruncateTimes:
		return 0, withTruncateFlag(values.ErrNanoseconds)
	case factor == 0:
		return values.FloorDivide(ticks, 1000), nil
	case ticks > math.MaxInt64/factor || ticks < math.MinInt64/factor:
		return 0, errTimeRange
	}
	return ticks * factor, nil
}

// epochs reads numbers for a column of times. Nulls need no flag.
func (in interpreter) epochs(stored schema.Type) reading {
	return reading{schema.Type{Kind: schema.Timestamp}, func(v any) (any, error) {
		return in.epochAsMicros(string(values.AppendText(nil, stored, v)))
	}}
}

// epochAsMicros returns the timestamp that a number stands for under --epoch.
func (d *Dialect) epochAsMicros(number string) (int64, error) {
	if d.Epoch == "" {
		return 0, fmt.Errorf("%.64s is a number, and the column holds times: if it counts from 1970, give --epoch s, ms, us or ns", number)
	}
	n, ok := values.ParseNumeral(number)
	if !ok || len(n.Digits)-n.Scale > values.MaxPrecision || n.Scale > maxEpochScale {
		return 0, fmt.Errorf("%.64s is no time under --epoch %s", number, d.Epoch)
	}
	micros, _ := new(big.Rat).SetString(number)
	micros.Mul(micros, big.NewRat(int64(timeUnits[d.Epoch]), int64(time.Microsecond)))
	if !micros.IsInt() && !d.TruncateTimes {
		return 0, withTruncateFlag(values.ErrNanoseconds)
	}
	whole := new(big.Int).Div(micros.Num(), micros.Denom())
	// A count in a smaller unit lands tens of thousands of years away.
	if !whole.IsInt64() || whole.Int64() < firstEpoch || whole.Int64() >= endOfEpochs {
		return 0, fmt.Errorf("%.64s lies outside the years 1 to 9999 under --epoch %s: is the unit right?", number, d.Epoch)
	}
	return whole.Int64(), nil
}

// maxEpochScale is beyond the digits of any DOUBLE.
const maxEpochScale = 400

var firstEpoch, endOfEpochs = time.Time{}.UnixMicro(), time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// timeTexts applies the flags to text for a column of times. It leaves text, so that
// what is no time at all is the fault of its row.
func (in interpreter) timeTexts() reading {
	return reading{schema.Type{Kind: schema.String}, func(v any) (any, error) {
		text := strings.TrimSpace(v.(string))
		if _, isNumber := values.ParseNumeral(text); isNumber {
			micros, err := in.epochAsMicros(text)
			return string(values.AppendText(nil, schema.Type{Kind: schema.Timestamp}, micros)), err
		}
		const microDigits = 6
		before, after, _ := strings.Cut(text, ".")
		zone := strings.TrimLeft(after, "0123456789")
		fraction := after[:len(after)-len(zone)]
		switch {
		case len(strings.TrimRight(fraction, "0")) <= microDigits:
			return v, nil
		case !in.TruncateTimes:
			return nil, withTruncateFlag(values.ErrNanoseconds)
		}
		return before + "." + fraction[:microDigits] + zone, nil
	}}
}

// span is a duration. Months and days are kept apart where the file does so.
type span struct {
	months, days int64
	nanos        *big.Int
}

func spanOf(leaf logical.Leaf, v any) span {
	times := func(count int64, unit time.Duration) *big.Int {
		return new(big.Int).Mul(big.NewInt(count), big.NewInt(int64(unit)))
	}
	text, _ := v.(string)
	parts := []byte(text)
	unsigned := func(i int) int64 { return int64(binary.LittleEndian.Uint32(parts[4*i:])) }
	signed := func(i int) int64 { return int64(int32(unsigned(i))) }
	switch leaf.Kind {
	case logical.Months:
		return span{v.(int64), 0, new(big.Int)}
	case logical.DaysMillis:
		return span{0, signed(0), times(signed(1), time.Millisecond)}
	case logical.MonthsDaysMillis:
		return span{unsigned(0), unsigned(1), times(unsigned(2), time.Millisecond)}
	case logical.MonthsDaysNanos:
		return span{signed(0), signed(1), big.NewInt(int64(binary.LittleEndian.Uint64(parts[8:])))}
	}
	return span{nanos: times(v.(int64), leaf.Unit)}
}

// String is ISO 8601, such as P1M2DT90.5S.
func (s span) String() string {
	text := "P"
	if s.months != 0 {
		text += fmt.Sprintf("%dM", s.months)
	}
	if s.days != 0 {
		text += fmt.Sprintf("%dD", s.days)
	}
	if s.nanos.Sign() != 0 || text == "P" {
		seconds := new(big.Rat).SetFrac(s.nanos, big.NewInt(int64(time.Second))).FloatString(nanoDigits)
		text += "T" + strings.TrimSuffix(strings.TrimRight(seconds, "0"), ".") + "S"
	}
	return text
}

const nanoDigits = 9

// form returns what a flag says. A column of text needs none.
func form(flag string, target schema.Type) string {
	if target.Kind == schema.String {
		return cmp.Or(flag, asText)
	}
	return flag
}

func (in interpreter) durations(leaf logical.Leaf, target schema.Type) (reading, error) {
	if target.Kind.IsInterval() || in.DurationAs == asInterval {
		return in.intervals(leaf, target), nil
	}
	switch form(in.DurationAs, target) {
	case "":
		return reading{}, errors.New("it holds durations: give --duration-as s, ms, us or ns for a count of that unit, text, " +
			"or interval for a type that few other engines read")
	case asText:
		return reading{schema.Type{Kind: schema.String}, func(v any) (any, error) { return spanOf(leaf, v).String(), nil }}, nil
	}
	return in.counts(leaf, "--duration-as", in.DurationAs, target), nil
}

// intervals reads spans as months if the file or the table has just those, and else as microseconds.
func (in interpreter) intervals(leaf logical.Leaf, target schema.Type) reading {
	if leaf.Kind != logical.Months && target.Kind != schema.YearMonthInterval {
		micros := in.counts(leaf, "--duration-as", "us", schema.Type{})
		return reading{values.WidestInterval(schema.DayTimeInterval), micros.read}
	}
	return reading{values.WidestInterval(schema.YearMonthInterval), func(v any) (any, error) {
		s := spanOf(leaf, v)
		if s.days != 0 || s.nanos.Sign() != 0 || s.months > math.MaxInt32 {
			return nil, fmt.Errorf("%s does not fit %s", s, schema.YearMonthInterval)
		}
		return s.months, nil
	}}
}

func (in interpreter) timesOfDay(leaf logical.Leaf, target schema.Type) (reading, error) {
	switch form(in.TimeAs, target) {
	case "":
		return reading{}, errors.New("it holds times of day, for which a table has no type: give --time-as text, or s, ms, us or ns for a count since midnight")
	case asText:
		layout := "15:04:05.999999999"
		if leaf.Zone != "" {
			layout += "Z"
		}
		return reading{schema.Type{Kind: schema.String}, func(v any) (any, error) {
			if ticks := v.(int64); ticks < 0 || ticks >= int64(24*time.Hour/leaf.Unit) {
				return nil, fmt.Errorf("%s after midnight is no time of day: give --time-as a unit", spanOf(leaf, v))
			}
			return time.Time{}.Add(time.Duration(v.(int64)) * leaf.Unit).Format(layout), nil
		}}, nil
	}
	return in.counts(leaf, "--time-as", in.TimeAs, target), nil
}

// counts reads spans as numbers of a unit: whole ones, unless the table's column has fractions.
func (in interpreter) counts(leaf logical.Leaf, flag, unit string, target schema.Type) reading {
	to, perUnit := schema.Type{Kind: schema.Long}, big.NewInt(1)
	if isNumber(target) && !isInteger(target) {
		to, perUnit = schema.Type{Kind: schema.Decimal, Precision: values.MaxPrecision, Scale: nanoDigits}, big.NewInt(int64(time.Second))
	}
	return reading{to, func(v any) (any, error) {
		s := spanOf(leaf, v)
		if s.months != 0 {
			return nil, fmt.Errorf("%s has months, which differ in length: give %s text", s, flag)
		}
		count := new(big.Int).Mul(big.NewInt(s.days), big.NewInt(int64(24*time.Hour)))
		count.Mul(count.Add(count, s.nanos), perUnit)
		_, rest := count.QuoRem(count, big.NewInt(int64(timeUnits[unit])), new(big.Int))
		switch {
		case rest.Sign() != 0 && !in.TruncateTimes:
			return nil, withTruncateFlag(fmt.Errorf("%s is no whole number under %s %s", s, flag, unit))
		case to.Kind == schema.Long && count.IsInt64():
			return count.Int64(), nil
		case to.Kind == schema.Decimal && count.CmpAbs(decimal128.GetScaleMultiplier(values.MaxPrecision).BigInt()) < 0:
			return decimal128.FromBigInt(count), nil
		}
		return nil, fmt.Errorf("%s is too long to count under %s %s", s, flag, unit)
	}}
}
