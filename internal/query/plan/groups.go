package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/parse"
)

// This file has the steps that take rows together.

// Aggregate gives a row for each distinct key. Without keys it gives one row, also for no input.
type Aggregate struct {
	unary
	plain
	Keys  []Column
	Calls []Call
}

// NewAggregate is also how rows are made distinct.
func NewAggregate(input Node, keys []Column, calls ...Call) *Aggregate {
	a, seen := &Aggregate{unary: unary{input}, Calls: calls}, Set{}
	for _, key := range keys {
		if !seen[key] {
			seen[key], a.Keys = true, append(a.Keys, key)
		}
	}
	return a
}

// Call is an aggregate function of some columns.
type Call struct {
	Function *aggregate.Function
	Args     []Column
	// Filter, if not nil, is true for the rows that count.
	Filter Column
	Result Column
}

// Reads returns the arguments, and then any filter.
func (c Call) Reads() []Column {
	if c.Filter == nil {
		return c.Args
	}
	return append(slices.Clip(c.Args), c.Filter)
}

// SortKey is a column to sort by.
type SortKey struct {
	Column Column
	parse.Direction
}

// Sort orders rows.
type Sort struct {
	unary
	plain
	Keys []SortKey
	// Limit, if above zero, is how many of the first rows are needed.
	Limit int64
}

// NewSort has no limit.
func NewSort(input Node, keys []SortKey) *Sort { return &Sort{unary: unary{input}, Keys: keys} }

// NoLimit is the count of a Limit that has only an offset.
const NoLimit = -1

// Limit passes over some rows, and gives some of the next.
type Limit struct {
	unary
	plain
	computing
	Offset, Count int64
}

// NewLimit takes a count, or NoLimit.
func NewLimit(input Node, offset, count int64) *Limit {
	return &Limit{unary: unary{input}, Offset: offset, Count: count}
}

// Window adds columns that depend on the other rows of a partition.
type Window struct {
	unary
	plain
	PartitionBy []Column
	OrderBy     []SortKey
	Calls       []WindowCall
}

// NewWindow sorts the rows itself.
func NewWindow(input Node, partitionBy []Column, orderBy []SortKey, calls ...WindowCall) *Window {
	return &Window{unary: unary{input}, PartitionBy: partitionBy, OrderBy: orderBy, Calls: calls}
}

// WindowCall is an aggregate over a frame, or else the window function of some name.
type WindowCall struct {
	Call
	Name  string
	Frame Frame
	// Count is the offset of lead, negative for lag, or the number that ntile and nth_value take.
	Count       int64
	IgnoreNulls bool
}

// Frame is the rows around the current one that a function sees.
type Frame struct {
	ByRange    bool
	Start, End Bound
}

// Bound is one end of a frame.
type Bound struct {
	Unbounded bool
	// Rows is how far after the current row it lies, in a frame of rows.
	Rows int64
	// Value is where it lies among the values of the order, in a range. Nil is at the current row's.
	Value Column
}

func (a *Aggregate) Output() []Column {
	columns := slices.Clone(a.Keys)
	for _, call := range a.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

func (w *Window) Output() []Column {
	columns := slices.Clone(w.Input.Output())
	for _, call := range w.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

func (s *Sort) Output() []Column  { return s.Input.Output() }
func (l *Limit) Output() []Column { return l.Input.Output() }

func (a *Aggregate) Reads() []Column {
	columns := slices.Clone(a.Keys)
	for _, call := range a.Calls {
		columns = append(columns, call.Reads()...)
	}
	return columns
}

func (s *Sort) Reads() []Column { return ColumnsOf(s.Keys) }

func (w *Window) Reads() []Column {
	columns := slices.Concat(w.PartitionBy, ColumnsOf(w.OrderBy))
	for _, call := range w.Calls {
		columns = append(append(columns, call.Reads()...), call.Frame.Start.Value, call.Frame.End.Value)
	}
	return slices.DeleteFunc(columns, func(c Column) bool { return c == nil })
}

// ColumnsOf returns the columns of some keys.
func ColumnsOf(keys []SortKey) (columns []Column) {
	for _, key := range keys {
		columns = append(columns, key.Column)
	}
	return columns
}

func (a *Aggregate) String() string {
	return fmt.Sprintf("Aggregate [%s] by [%s]", names(a.Output()[len(a.Keys):]), names(a.Keys))
}

func (s *Sort) String() string {
	if s.Limit > 0 {
		return fmt.Sprintf("Sort [%s], keeping %d", order(s.Keys), s.Limit)
	}
	return "Sort [" + order(s.Keys) + "]"
}

func (l *Limit) String() string {
	if l.Count == NoLimit {
		return fmt.Sprintf("Offset %d", l.Offset)
	}
	return strings.TrimSuffix(fmt.Sprintf("Limit %d, offset %d", l.Count, l.Offset), ", offset 0")
}

func (w *Window) String() string {
	functions := make([]string, len(w.Calls))
	for i, call := range w.Calls {
		functions[i] = call.Name
	}
	return fmt.Sprintf("Window [%s] by [%s] in the order [%s]", strings.Join(functions, ", "), names(w.PartitionBy), order(w.OrderBy))
}
