package dml

import (
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
)

type when uint8

const (
	matched when = iota + 1
	notMatched
	notMatchedBySource
)

var whenNames = map[when]string{matched: "MATCHED", notMatched: "NOT MATCHED", notMatchedBySource: "NOT MATCHED BY SOURCE"}

type action string

const (
	updates action = "update"
	deletes action = "delete"
	inserts action = "insert"
)

// Clause is one WHEN of a merge. For each row, the first clause of its kind whose
// condition is true applies, and with none the row is left alone. Expressions
// name the table's columns as t.name and the source's as s.name.
type Clause struct {
	when      when
	action    action
	condition deltalog.Expr
	// limited says that If was called, so that an empty condition is not taken for none.
	limited bool
	set     Assignments
	// all takes every column that the source has too.
	all bool
}

// If limits a clause to the rows for which a condition is true. The zero Expr is refused.
func (c Clause) If(condition deltalog.Expr) Clause {
	c.condition, c.limited = condition, true
	return c
}

// MatchedUpdate sets columns of a table row that a source row matches.
func MatchedUpdate(set Assignments) Clause { return Clause{when: matched, action: updates, set: set} }

// MatchedUpdateAll is MatchedUpdate for each column that the source has too.
func MatchedUpdateAll() Clause { return Clause{when: matched, action: updates, all: true} }

// MatchedDelete removes a table row that a source row matches.
func MatchedDelete() Clause { return Clause{when: matched, action: deletes} }

// NotMatchedInsert adds a row for a source row that matches none. Other columns
// are null, or take their default or generated value.
func NotMatchedInsert(values Assignments) Clause {
	return Clause{when: notMatched, action: inserts, set: values}
}

// NotMatchedInsertAll is NotMatchedInsert for each column that the source has too.
func NotMatchedInsertAll() Clause { return Clause{when: notMatched, action: inserts, all: true} }

// NotMatchedBySourceUpdate sets columns of a table row that no source row matches.
func NotMatchedBySourceUpdate(set Assignments) Clause {
	return Clause{when: notMatchedBySource, action: updates, set: set}
}

// NotMatchedBySourceDelete removes a table row that no source row matches.
func NotMatchedBySourceDelete() Clause { return Clause{when: notMatchedBySource, action: deletes} }

func checkClauses(clauses []Clause, now time.Time) error {
	if len(clauses) == 0 {
		return errors.New("a merge needs at least one clause")
	}
	closed := map[when]bool{}
	for _, clause := range clauses {
		condition, err := engine.Expr(clause.condition).At(now)
		switch {
		case err != nil:
			return err
		case clause.when == 0:
			return errors.New("a merge has an empty clause")
		case clause.limited && condition == nil:
			return fmt.Errorf("a WHEN %s clause has an empty condition; to reach every row, leave out If", whenNames[clause.when])
		case closed[clause.when]:
			return fmt.Errorf("only the last WHEN %s clause may lack a condition, as it leaves no rows for the next", whenNames[clause.when])
		}
		closed[clause.when] = condition == nil
	}
	return nil
}

// describeClauses spells the clauses of one kind as Spark's history does.
func describeClauses(clauses []Clause, kind when) string {
	described := []map[string]string{}
	for _, clause := range clauses {
		if clause.when != kind {
			continue
		}
		entry := map[string]string{"actionType": string(clause.action)}
		if text := clause.condition.String(); text != "" {
			entry["predicate"] = text
		}
		described = append(described, entry)
	}
	return commit.Parameter(described)
}
