package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
)

// JoinKind says which rows a join gives. A right join is a left join of the sides swapped.
type JoinKind uint8

// The kinds of join. From Semi on they give no column of the right side.
const (
	Inner JoinKind = iota
	Left
	Full
	// Single is Left that fails if a row has two matches.
	Single
	Semi
	Anti
	// Mark gives each left row, and whether it has a match.
	Mark
)

// GivesPairs reports whether the rows have columns of both sides.
func (k JoinKind) GivesPairs() bool { return k < Semi }

func (k JoinKind) String() string {
	return [...]string{"Inner", "Left", "Full", "Single", "Semi", "Anti", "Mark"}[k]
}

// Join pairs the rows whose keys are equal and for which the condition is true.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	// Condition may be nil.
	Condition *expr.Expr
	// Marker is the column of a Mark.
	Marker Column
	// Dependent says that the right side still reads columns of the left. No finished plan has such a join.
	Dependent bool
	// BuildLeft holds the left rows in memory and streams the right ones, and not the other way round.
	BuildLeft bool
	// Columns are those that are put out, if Narrowed.
	Columns  []Column
	Narrowed bool
}

// JoinKey is a column of each side. Integers may differ in width, and other types are the same.
type JoinKey struct {
	Left, Right Column
	NullSafe    bool
	// StreamedValues is about how many distinct ones the side that is not held has.
	StreamedValues float64
}

func (j *Join) Output() []Column {
	switch {
	case j.Narrowed:
		return j.Columns
	case j.Kind.GivesPairs():
		return slices.Concat(j.Left.Output(), j.Right.Output())
	case j.Kind == Mark:
		return append(slices.Clip(j.Left.Output()), j.Marker)
	}
	return j.Left.Output()
}

func (j *Join) Inputs() []*Node            { return []*Node{&j.Left, &j.Right} }
func (j *Join) Expressions() []**expr.Expr { return []**expr.Expr{&j.Condition} }

func (j *Join) Reads() (columns []Column) {
	for _, key := range j.Keys {
		columns = append(columns, key.Left, key.Right)
	}
	return columns
}

func (j *Join) String() string {
	keys := make([]string, len(j.Keys))
	for i, key := range j.Keys {
		operator := " = "
		if key.NullSafe {
			operator = " <=> "
		}
		keys[i] = key.Left.Name + operator + key.Right.Name
	}
	held := "second"
	if j.BuildLeft {
		held = "first"
	}
	return fmt.Sprintf("%s join [%s]%s, holding the %s", j.Kind, strings.Join(keys, ", "), clause("ON", j.Condition), held)
}
