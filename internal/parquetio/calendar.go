package parquetio

import (
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Spark before version 3, and since then in its LEGACY mode, stores a day before
// the Gregorian reform by the Julian calendar. Its footers say so.

// Spark 3 refuses ancient values in a file that does not name its calendar, and only a
// version of Spark names it. This is the first whose files are Gregorian throughout.
const sparkVersionKey, gregorianSparkVersion = "org.apache.spark.version", "3.1.0"

// reformDay is 15 October 1582.
const reformDay = -141_427

// julianColumns says which kinds of column use that calendar.
type julianColumns struct {
	int96, others bool
	// zone is that of the writer's session, whose clock the calendar goes by.
	zone string
}

// note takes one entry of a footer's metadata.
func (j *julianColumns) note(key, value []byte) {
	switch string(key) {
	case "org.apache.spark.legacyDateTime":
		j.others = true
	case "org.apache.spark.legacyINT96":
		j.int96 = true
	case "org.apache.spark.timeZone":
		j.zone = string(value)
	case sparkVersionKey:
		var major, minor int
		if _, err := fmt.Sscanf(string(value), "%d.%d", &major, &minor); err == nil {
			j.others = j.others || major < 3
			j.int96 = j.int96 || slices.Compare([]int{major, minor}, []int{3, 1}) < 0
		}
	}
}

func (j julianColumns) has(leaf *node) bool {
	if leaf.physical == typeInt96 {
		return j.int96
	}
	return j.others && (leaf.annotation == asDate || leaf.annotation == asTimestamp && leaf.utc)
}

// mayBeRebased reports whether a value of a column may differ from what is stored.
func (j julianColumns) mayBeRebased(leaf *node, t schema.Type, v any) bool {
	ticks, _ := v.(int64)
	switch {
	case !j.has(leaf):
		return false
	case t.Kind == schema.Date:
		return ticks < reformDay
	}
	return ticks < j.zoneOf(leaf).settled()
}

// zoneOf gives a date no zone, even if it is read as a timestamp.
func (j julianColumns) zoneOf(leaf *node) legacyZone {
	if leaf.annotation == asDate {
		return legacyZone{}
	}
	return legacyZoneNamed(j.zone)
}

// gregorianShift returns the days that take a Julian date to the Gregorian one of
// the same name. A 29 February that has none becomes 1 March.
func gregorianShift(day int64) int64 {
	if day >= reformDay {
		return 0
	}
	// Years that start in March end with their leap day.
	const marchOfYearZero, daysInFourYears = -719_470, 1461
	year := values.FloorDivide(4*(day-marchOfYearZero)+3, daysInFourYears)
	return 2 - values.FloorDivide(year, 100) + values.FloorDivide(year, 400)
}

// rebased follows a conversion to a date or timestamp with that from the Julian calendar.
func rebased(convert conversion, want schema.Type, zone legacyZone) conversion {
	if want.Kind == schema.Date {
		return checked(want, func(day int32) (int32, bool) { return day + int32(gregorianShift(int64(day))), true })
	}
	shift := checked(want, func(micros int64) (int64, bool) { return zone.rebase(micros), true })
	if convert == nil {
		return shift
	}
	return func(out []byte, from *vector) error {
		if err := convert(out, from); err != nil {
			return err
		}
		return shift(out, &vector{width: 8, count: from.count, data: out})
	}
}
