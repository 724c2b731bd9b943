package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var clockFunctions = []string{"current_timestamp", "now", "localtimestamp", "current_date", "unix_timestamp"}

// At returns the expression with the present as a literal, so that all parts of
// a statement see one time.
func (e *Expr) At(now time.Time) *Expr {
	if !e.contains((*Expr).isPresent) {
		return e
	}
	if !e.isPresent() {
		return e.mapArgs(func(arg *Expr) *Expr { return arg.At(now) })
	}
	present, _ := (&binder{now: now}).bind(e) // a call without arguments cannot fail
	return &Expr{syntax: literalSyntax, typ: present.typ, value: present.value, bare: e.bare}
}

// preferColumns reads a bare current_date as the column of that name, as Spark does.
func (b *binder) preferColumns(e *Expr) *Expr {
	switch {
	case !e.contains(func(part *Expr) bool { return part.bare != "" }):
		return e
	case e.bare != "" && b.hasColumn(e.bare):
		return Column(e.bare)
	}
	return e.mapArgs(b.preferColumns)
}

func (e *Expr) isPresent() bool {
	return e.syntax == callSyntax && len(e.args) == 0 && slices.Contains(clockFunctions, strings.ToLower(e.name))
}

func (e *Expr) isUnsettled() bool { return e.given != nil || e.quote != 0 }

// settle gives each time and float parameter the form in which the columns
// beside it would have stored it, so that a value finds the row that it wrote.
// A double-quoted string, which has been checked by now, becomes a plain one.
// Clock is the kind of time that the surroundings ask for.
func (b *binder) settle(e *Expr, clock schema.Kind) *Expr {
	if !e.contains((*Expr).isUnsettled) {
		return e
	}
	if e.isUnsettled() {
		return e.asClock(clock)
	}
	if rewritten := b.withUUIDBytes(e); rewritten != nil {
		return b.settle(rewritten, clock)
	}
	if e.isCondition() {
		clock = schema.Timestamp
	}
	if own := b.clockOf(e); own != schema.Void {
		clock = own
	}
	peer := b.comparedColumn(e)
	return e.mapArgs(func(arg *Expr) *Expr {
		if stored := arg.asStoredIn(peer, e.testsEquality()); stored != nil {
			return stored
		}
		return b.settle(arg, clock)
	})
}

// clockOf returns the kind of time in the columns that give e its value: Void
// if there is none, and Timestamp if any holds an instant.
func (b *binder) clockOf(e *Expr) (clock schema.Kind) {
	if t, isColumn := b.columnType(e); isColumn {
		return clockKind(t)
	}
	for _, arg := range e.args {
		if !arg.isCondition() && clock != schema.Timestamp {
			if own := b.clockOf(arg); own != schema.Void {
				clock = own
			}
		}
	}
	return clock
}

func clockKind(t schema.Type) schema.Kind {
	for t.Elem != nil {
		t = *t.Elem
	}
	if !isDatetime(t) {
		return schema.Void
	}
	return t.Kind
}

// columnType returns the type of a column, or of a part of one.
func (b *binder) columnType(e *Expr) (schema.Type, bool) {
	if e.syntax != columnSyntax && e.syntax != fieldSyntax && e.syntax != indexSyntax {
		return voidType, false
	}
	n, err := b.bind(e)
	if err != nil {
		return voidType, false
	}
	return n.typ, true
}

// comparedColumn returns the type of the column that is an operand of a comparison, or Void.
func (b *binder) comparedColumn(e *Expr) schema.Type {
	for i := 0; e.compares() && i < len(e.args); i++ {
		if t, isColumn := b.columnType(e.args[i]); isColumn {
			return t
		}
	}
	return voidType
}

// asStoredIn returns a parameter as a column of type t holds it, or nil. A time
// of day is dropped only to test equality, as it matters to which day is earlier.
func (e *Expr) asStoredIn(t schema.Type, equality bool) *Expr {
	switch given := e.given.(type) {
	case time.Time:
		if t.Kind == schema.Date && equality {
			return literal(dateType, values.FloorDivide(e.asClock(schema.Date).value.(int64), values.MicrosPerDay))
		}
	case time.Duration:
		if t.Kind == schema.DayTimeInterval {
			return literal(dayTimeType, given.Microseconds())
		}
	case float64:
		if t.Kind == schema.Float || t.Kind == schema.Decimal {
			if stored, err := convertValue(given, e.typ, t); err == nil {
				return literal(t, stored)
			}
		}
	}
	return nil
}

// asClock returns a time parameter as its wall clock beside dates and times without a zone.
func (e *Expr) asClock(clock schema.Kind) *Expr {
	if given, isTime := e.given.(time.Time); isTime && (clock == schema.Date || clock == schema.TimestampNTZ) {
		_, offset := given.Zone()
		return literal(ntzType, e.value.(int64)+int64(offset)*microsPerSecond)
	}
	return literal(e.typ, e.value)
}
