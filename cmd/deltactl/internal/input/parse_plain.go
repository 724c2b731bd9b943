package input

import (
	"fmt"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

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
	micros, fits := values.Micros(clock.Add(-offset))
	if _, isNumber := values.ParseNumeral(text); isNumber {
		var err error
		if micros, err = d.epochAsMicros(text); err != nil {
			return nil, err
		}
	} else if !ok || !fits {
		return nil, fmt.Errorf("%.64q is not a valid %s", text, t)
	}
	switch {
	case t.Kind == schema.Date && micros%values.MicrosPerDay != 0:
		return nil, fmt.Errorf("%.64q is not a valid DATE: it has a time of day", text)
	case t.Kind == schema.Date:
		return micros / values.MicrosPerDay, nil
	case ok && offset != 0 && t.Kind == schema.TimestampNTZ:
		return nil, fmt.Errorf("%.64q has a time zone, which a TIMESTAMP_NTZ cannot keep: leave it out, or use TIMESTAMP", text)
	case ok && clock.Nanosecond()%1000 != 0 && !d.TruncateTimes:
		return nil, withTruncateFlag(fmt.Errorf("%.64q is finer than the microseconds that a table keeps", text))
	}
	return micros, nil
}
