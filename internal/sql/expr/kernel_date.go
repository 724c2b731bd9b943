package expr

import (
	"time"

	"github.com/delta/delta/internal/values"
)

const (
	// An era is the 400 years after which the calendar repeats. They are a whole number of weeks.
	eraDays, eraYears = 146_097, 400
	// Counting from 1 March of the year 0, less so many eras, makes every date positive.
	erasBack  = 15_000
	epochDays = 719_468 + erasBack*eraDays
	// januaryFirst is that day's number in a year that starts with March, and so ends with the leap day.
	januaryFirst = 306
)

// calendarPart turns years that start with March, and the days within them, into a part of the date.
type calendarPart func(out, years, days []int32)

// splitDates gives the year and the day of each date. Centuries and years both come
// in fours, of which the last is a day longer, so a count of quarter days splits both.
func splitDates[T int32 | int64](b batch, dates []T) (years, days []int32) {
	const fourYears = 4*365 + 1
	years, days = borrow[int32](b, len(dates)), borrow[int32](b, len(dates))
	for i, date := range dates {
		quarterDays := 4*uint64(int64(date)+epochDays) + 3
		century, inCentury := quarterDays/eraDays, uint32(quarterDays%eraDays)|3
		years[i], days[i] = int32(100*uint32(century)+inCentury/fourYears)-erasBack*eraYears, int32(inCentury%fourYears/4)
	}
	return years, days
}

func (part calendarPart) routine(b batch, args []vector) vector {
	out := borrow[int32](b, b.rows)
	years, days := splitDates(b, view[int32](args[0].data))
	part(out, years, days)
	return fixedVector(out, args[0].valid)
}

func yearsOf(out, years, days []int32) {
	for i := range out {
		out[i] = years[i] + int32(bit(days[i] >= januaryFirst))
	}
}

func daysOfYear(out, years, days []int32) {
	for i, year := range years {
		leap := bit(year&3 == 0) & (bit(year%100 != 0) | bit(year&15 == 0))
		beforeJanuary := -int32(bit(days[i] < januaryFirst))
		out[i] = days[i] - januaryFirst + 1 + (365+int32(leap))&beforeJanuary
	}
}

// tabulated makes a part that does not depend on the year.
func tabulated(part func(time.Time) int) calendarPart {
	var table [366]int8
	for day := range table {
		table[day] = int8(part(time.Date(2023, time.March, 1+day, 0, 0, 0, 0, time.UTC)))
	}
	return func(out, _, days []int32) {
		for i, day := range days {
			out[i] = int32(table[day])
		}
	}
}

// sinceMonday counts from 0. The epoch was a Thursday.
func sinceMonday(date int32) int32 { return int32(uint64(int64(date)+erasBack*eraDays+3) % 7) }

// weekdays counts from first, on the day that is so many before Monday.
func weekdays(beforeMonday, first int32) routine {
	return func(b batch, args []vector) vector {
		out := borrow[int32](b, b.rows)
		for i, date := range view[int32](args[0].data) {
			out[i] = (sinceMonday(date)+beforeMonday)%7 + first
		}
		return fixedVector(out, args[0].valid)
	}
}

// splitThursdays is splitDates for the Thursday of each date's week. In ISO's calendar, a week belongs to the year of that day.
func splitThursdays(b batch, dates vector) (years, days []int32) {
	thursdays := borrow[int64](b, b.rows)
	for i, date := range view[int32](dates.data) {
		thursdays[i] = int64(date) - int64(sinceMonday(date)) + 3
	}
	return splitDates(b, thursdays)
}

func yearsOfWeeks(b batch, args []vector) vector {
	out := borrow[int32](b, b.rows)
	years, days := splitThursdays(b, args[0])
	yearsOf(out, years, days)
	return fixedVector(out, args[0].valid)
}

func weeksOfYear(b batch, args []vector) vector {
	out := borrow[int32](b, b.rows)
	years, days := splitThursdays(b, args[0])
	daysOfYear(out, years, days)
	for i, day := range out {
		out[i] = (day + 6) / 7
	}
	return fixedVector(out, args[0].valid)
}

// clockPart counts units of so many seconds within the day, up to a modulus.
func clockPart(seconds, modulus int64) routine {
	var unit divisor
	if seconds > 1 {
		unit = newDivisor(seconds)
	}
	wrap := newDivisor(modulus)
	return func(b batch, args []vector) vector {
		out := borrow[int32](b, b.rows)
		for i, micros := range view[int64](args[0].data) {
			inDay := micros % values.MicrosPerDay
			out[i] = int32(uint64(inDay+inDay>>63&values.MicrosPerDay) / microsPerSecond)
		}
		if seconds > 1 {
			divideByConstant(out, out, unit, false)
		}
		divideByConstant(out, out, wrap, true)
		return fixedVector(out, args[0].valid)
	}
}
