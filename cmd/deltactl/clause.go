package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/table/meta"
)

// parseClause reads one WHEN of SQL's MERGE, with or without that word.
func parseClause(sql string) (clause dml.Clause, err error) {
	tokens, err := lexSQL(sql)
	if err != nil {
		return clause, err
	}
	tokens.take("WHEN")
	head, action, found := tokens.cut("THEN")
	switch {
	case !found:
		err = errors.New("THEN is missing")
	case head.take("MATCHED"):
		clause, err = parseMatched(action)
	case head.take("NOT", "MATCHED", "BY", "SOURCE"):
		clause, err = parseNotMatchedBySource(action)
	case head.take("NOT", "MATCHED", "BY", "TARGET"), head.take("NOT", "MATCHED"):
		clause, err = parseNotMatched(action)
	default:
		err = errors.New("a clause begins with MATCHED, NOT MATCHED or NOT MATCHED BY SOURCE")
	}
	switch {
	case err != nil || len(head) == 0:
		return clause, err
	case !head.take("AND") || len(head) == 0:
		return clause, errors.New("only AND and a condition may come before THEN")
	}
	return clause.If(deltalog.SQL(head.String())), nil
}

func parseMatched(action phrase) (dml.Clause, error) {
	switch {
	case action.is("DELETE"):
		return dml.MatchedDelete(), nil
	case action.is("UPDATE", "SET", "*"):
		return dml.MatchedUpdateAll(), nil
	case action.take("UPDATE", "SET"):
		set := dml.Assignments{}
		err := addAssignments(set, action.String())
		return dml.MatchedUpdate(set), err
	}
	return dml.Clause{}, errors.New("MATCHED takes DELETE, UPDATE SET * or UPDATE SET column = expression")
}

func parseNotMatchedBySource(action phrase) (dml.Clause, error) {
	switch {
	case action.is("DELETE"):
		return dml.NotMatchedBySourceDelete(), nil
	case action.take("UPDATE", "SET"):
		set := dml.Assignments{}
		err := addAssignments(set, action.String())
		return dml.NotMatchedBySourceUpdate(set), err
	}
	return dml.Clause{}, errors.New("NOT MATCHED BY SOURCE takes DELETE or UPDATE SET column = expression")
}

func parseNotMatched(action phrase) (dml.Clause, error) {
	if action.is("INSERT", "*") {
		return dml.NotMatchedInsertAll(), nil
	}
	columns, values, ok := insertLists(action)
	if !ok {
		return dml.Clause{}, errors.New("NOT MATCHED takes INSERT * or INSERT (columns) VALUES (expressions)")
	}
	set := dml.Assignments{}
	if len(columns) != len(values) {
		return dml.Clause{}, fmt.Errorf("the columns number %d, but the values %d", len(columns), len(values))
	}
	for i, column := range columns {
		if err := assign(set, column.String(), values[i]); err != nil {
			return dml.Clause{}, err
		}
	}
	return dml.NotMatchedInsert(set), nil
}

// insertLists reads INSERT (columns) VALUES (expressions).
func insertLists(action phrase) (columns, values []phrase, ok bool) {
	inserts := action.take("INSERT")
	left, right, _ := action.cut("VALUES")
	columnList, hasColumns := left.inParentheses()
	valueList, hasValues := right.inParentheses()
	if !inserts || !hasColumns || !hasValues {
		return nil, nil, false
	}
	return columnList.items(), valueList.items(), true
}

// addAssignments reads a list such as "a = 1, b = concat(c, d)". Its names are not
// SQL, so that they may hold any character.
func addAssignments(set dml.Assignments, list string) error {
	for more := true; more; {
		name, rest, found := meta.CutName(list, '=')
		if !found {
			return fmt.Errorf("%q is not COLUMN=EXPRESSION", name)
		}
		value, after, err := lexItem(rest)
		if err == nil {
			err = assign(set, name, value)
		}
		if err != nil {
			return err
		}
		list, more = strings.CutPrefix(after, ",")
	}
	return nil
}

func assign(set dml.Assignments, name string, value phrase) error {
	switch _, repeated := set[name]; {
	case name == "":
		return errors.New("a column's name is missing")
	case len(value) == 0:
		return fmt.Errorf("%s has no value", name)
	case repeated:
		return fmt.Errorf("%s is set more than once", name)
	}
	set[name] = deltalog.SQL(value.String())
	return nil
}
