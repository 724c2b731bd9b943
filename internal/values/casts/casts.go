// Package casts holds the one table of which type may become which.
package casts

import "github.com/delta/delta/actions/schema"

// Use is an occasion on which values get another type.
type Use uint8

const (
	// Cast is SQL's CAST.
	Cast Use = 1 << iota
	// Assign is SQL's assignment, which may round.
	Assign
	// Load is a write of files, Arrow batches or Go values. It takes each value that
	// the type holds exactly, and the nearest for a FLOAT or DOUBLE from a fraction.
	Load
	// Alike is the part of Load where a value keeps its meaning, and so its order and its equals.
	Alike
	// Widen is a change of a column's type that the protocol allows.
	Widen
	// Evolve is the part of Widen that a write makes when it merges schemas. A stray
	// fraction in the input does not make an integer column inexact.
	Evolve
)

// kinds is a set of schema.Kind.
type kinds uint32

const (
	void       kinds = 1 << schema.Void
	boolean    kinds = 1 << schema.Boolean
	long       kinds = 1 << schema.Long
	float      kinds = 1 << schema.Float
	double     kinds = 1 << schema.Double
	decimal    kinds = 1 << schema.Decimal
	text       kinds = 1 << schema.String
	binary     kinds = 1 << schema.Binary
	date       kinds = 1 << schema.Date
	instant    kinds = 1 << schema.Timestamp
	wallClock  kinds = 1 << schema.TimestampNTZ
	yearMonth  kinds = 1 << schema.YearMonthInterval
	dayTime    kinds = 1 << schema.DayTimeInterval
	variant    kinds = 1 << schema.Variant
	nested     kinds = 1<<schema.Array | 1<<schema.Map | 1<<schema.Struct
	integers   kinds = 1<<schema.Byte | 1<<schema.Short | 1<<schema.Integer | long
	numbers          = integers | float | double | decimal
	timestamps       = instant | wallClock
	intervals        = yearMonth | dayTime
	scalars          = boolean | numbers | text | binary | date | timestamps | intervals
	anything         = void | scalars | variant | nested

	always = Cast | Assign | Load | Alike
)

var table = []struct {
	from, to kinds
	uses     Use
	only     func(from, to schema.Type) bool
}{
	{void, anything, always, nil},
	{anything, anything, always, schema.Type.Equal},
	{numbers, numbers, always, nil},
	{date | timestamps, timestamps, always, nil},
	{timestamps, date, Cast | Assign | Load, nil},
	{text | binary, text | binary, Load | Alike, nil},
	{scalars, text, Cast | Assign | Load, nil},
	{variant | nested, text, Cast | Load, nil},
	{text, scalars, Cast | Load, nil},
	{text, nested, Load, nil},
	{numbers, boolean, Cast | Load, nil},
	{numbers, instant, Cast, nil},
	{boolean | instant, numbers, Cast, nil},
	{yearMonth, yearMonth, always, nil},
	{dayTime, dayTime, always, nil},
	{integers | decimal, intervals, Cast, nil},
	{intervals, integers | decimal, Cast, nil},
	{anything, variant | void, Load, nil},

	{integers, integers, Widen | Evolve, func(from, to schema.Type) bool { return from.Kind < to.Kind }},
	{float, double, Widen | Evolve, nil},
	{date, wallClock, Widen | Evolve, nil},
	{decimal, decimal, Widen | Evolve, func(from, to schema.Type) bool { return to.Scale >= from.Scale && WholeDigits(to) >= WholeDigits(from) }},
	{integers &^ long, double, Widen, nil},
	{integers &^ long, decimal, Widen, func(_, to schema.Type) bool { return WholeDigits(to) >= 10 }},
	{long, decimal, Widen, func(_, to schema.Type) bool { return WholeDigits(to) >= 20 }},
}

// Allows reports whether one type may become another. Two arrays, maps or structs
// go by their parts, which the caller pairs up.
func (u Use) Allows(from, to schema.Type) bool {
	for _, rule := range table {
		if rule.uses&u != 0 && rule.from>>from.Kind&1 != 0 && rule.to>>to.Kind&1 != 0 && (rule.only == nil || rule.only(from, to)) {
			return true
		}
	}
	return false
}

// WholeDigits is the most digits before the point that an integer or decimal has.
func WholeDigits(t schema.Type) int32 {
	switch t.Kind {
	case schema.Byte:
		return 3
	case schema.Short:
		return 5
	case schema.Integer:
		return 10
	case schema.Long:
		return 19
	}
	return t.Precision - t.Scale
}

// Evolved returns the type that a write which merges schemas would give a column,
// so that it holds the values of another. That may be the type that it has.
func Evolved(column, given schema.Type) schema.Type {
	const maxPrecision = 38
	if column.Kind == schema.Decimal && given.Kind == schema.Decimal {
		scale := max(column.Scale, given.Scale)
		given.Precision, given.Scale = min(max(WholeDigits(column), WholeDigits(given))+scale, maxPrecision), scale
	}
	if Evolve.Allows(column, given) {
		return given
	}
	return column
}
