package input

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// epochScales holds the digits that a second has in each unit of --epoch.
var epochScales = map[string]int{"s": 0, "ms": 3, "us": 6, "ns": 9}

// parsePlain is values.Parse with the decisions that flags make.
func (d *dialect) parsePlain(text string, t schema.Type) (any, error) {
	switch {
	case (isInteger(t) || t.Kind == schema.Decimal && t.Scale == 0) && isShortened(text):
		return nil, fmt.Errorf("%q has lost its last digits, as a spreadsheet shows a long number: export it again as text, or use DOUBLE", text)
	case isTimestamp(t), t.Kind == schema.Date && isWholeNumber(text):
		return d.parseTime(text, t)
	}
	return values.Parse(t, text)
}

func (d *dialect) parseTime(text string, t schema.Type) (any, error) {
	clock, offset, ok := values.ParseTime(text)
	if count, isCount := values.ParseNumeral(text); isCount {
		scale, given := epochScales[d.Epoch]
		if !given {
			return nil, doubt{fmt.Errorf("%.64q is not a valid %s: if it counts from 1970, give its unit, as in --epoch s or --epoch ms", text, t)}
		}
		count.Scale += scale
		nanos, exact, fits := count.Decimal(values.MaxPrecision, 9)
		seconds, rest := nanos.Div(nanosPerSecond)
		whole, isSmall := values.Int64(seconds)
		part, _ := values.Int64(rest)
		clock, ok = time.Unix(whole, part).UTC(), fits && isSmall && whole < 1<<40 && whole > -1<<40 && (exact || d.TruncateTimes)
	}
	micros, fits := values.Micros(clock.Add(-offset))
	switch {
	case !ok || !fits:
		return nil, fmt.Errorf("%.64q is not a valid %s", text, t)
	case t.Kind == schema.Date && micros%values.MicrosPerDay != 0:
		return nil, fmt.Errorf("%.64q is not a valid DATE: it has a time of day", text)
	case t.Kind == schema.Date:
		return micros / values.MicrosPerDay, nil
	case offset != 0 && t.Kind == schema.TimestampNTZ:
		return nil, fmt.Errorf("%.64q has a time zone, which a TIMESTAMP_NTZ cannot keep: leave it out, or use TIMESTAMP", text)
	case clock.Nanosecond()%1000 != 0 && !d.TruncateTimes:
		return nil, doubt{fmt.Errorf("%.64q is finer than the microseconds that a table keeps: give --truncate-times to drop the rest", text)}
	}
	return micros, nil
}

var nanosPerSecond = decimal128.FromI64(1e9)
