package write

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// Checker enforces NOT NULL, the lengths of strings and arrays, invariants, CHECK constraints and
// generated columns. It is safe for concurrent use.
type Checker struct {
	table *meta.Table
	rules []rule
	// lengths and arrays hold a check, or nil, for each column.
	lengths []lengthCheck
	arrays  []*arrayRule
}

// rule is a predicate that every row must make true.
type rule struct {
	description string
	predicate   *expr.Bound
}

// NewChecker refuses a table with a rule that it cannot evaluate.
func NewChecker(table *meta.Table) (*Checker, error) {
	c := &Checker{table: table}
	constraints := table.Properties.Constraints()
	for _, name := range slices.Sorted(maps.Keys(constraints)) {
		if err := c.add(fmt.Sprintf("CHECK constraint %s (%s)", name, constraints[name]), expr.AsMeant(constraints[name], expr.Relation{Schema: table.Schema})); err != nil {
			return nil, err
		}
	}
	for _, field := range table.Schema {
		check, err := lengthCheckOf(field, values.Declared{})
		if err != nil {
			return nil, err
		}
		arrays, err := arrayRuleOf(field)
		if err != nil {
			return nil, err
		}
		c.lengths, c.arrays = append(c.lengths, check), append(c.arrays, arrays)
	}
	for path := range meta.Paths(table.Schema) {
		if err := c.addRulesOf(path); err != nil {
			return nil, err
		}
	}
	for _, position := range table.Partitions {
		field := table.Schema[position]
		if kind := field.Type.Kind; !field.Nullable && (kind == schema.String || kind == schema.Binary) {
			name := schema.QuoteName(field.Name)
			if err := c.add("NOT NULL on "+name+", where an empty partition value would read as null,", "length("+expr.Quote(field.Name)+") > 0"); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

func (c *Checker) addRulesOf(path []schema.Field) error {
	field, name := path[len(path)-1], meta.PathName(schema.Schema(path).Names())
	var text string
	if field.Lookup(meta.InvariantKey, &text) {
		var invariant struct{ Expression struct{ Expression string } }
		if err := json.Unmarshal([]byte(text), &invariant); err != nil {
			return fmt.Errorf("the invariant of column %s is malformed: %w", name, err)
		}
		predicate := invariant.Expression.Expression
		if err := c.add(fmt.Sprintf("the invariant of column %s (%s)", name, predicate), predicate); err != nil {
			return err
		}
	}
	if len(path) == 1 && field.Lookup(meta.GenerationKey, &text) {
		value := fmt.Sprintf("CAST((%s) AS %s)", text, field.Type)
		if kind := field.Type.Kind; field.Nullable && c.table.IsPartition(field.Name) && (kind == schema.String || kind == schema.Binary) {
			// An empty partition value is stored as null.
			value = fmt.Sprintf("nullif(%s, CAST('' AS %s))", value, field.Type)
		}
		return c.add(fmt.Sprintf("the generated column %s (%s)", name, text), expr.Quote(field.Name)+" <=> "+value)
	}
	return nil
}

func (c *Checker) add(description, text string) error {
	added := rule{description: description}
	parsed, err := expr.Parse(text)
	if err == nil {
		err = parsed.CheckRepeatable("a constraint or a generated column")
	}
	if err == nil {
		added.predicate, err = expr.BindPredicate(parsed, expr.Relation{Schema: c.table.Schema})
	}
	if err != nil {
		return fmt.Errorf("cannot enforce %s: %w", description, err)
	}
	c.rules = append(c.rules, added)
	return nil
}

// TrustUnchanged is for stored rows of which only some columns change. A rule that varies
// by writer, and reads none of those, stays as the rows' writer judged it.
func (c *Checker) TrustUnchanged(mayChange func(position int) bool) {
	c.trust(func(r rule) bool { return !slices.ContainsFunc(r.predicate.Columns(), mayChange) })
}

// TrustRulesOf is TrustUnchanged for whole rows that were stored under an earlier definition.
func (c *Checker) TrustRulesOf(earlier *meta.Table) {
	// If its rules cannot be evaluated, none is trusted.
	if passed, err := NewChecker(earlier); err == nil {
		c.trust(func(r rule) bool {
			return slices.ContainsFunc(passed.rules, func(old rule) bool {
				return old.description == r.description && reflect.DeepEqual(old.fieldsIn(earlier), r.fieldsIn(c.table))
			})
		})
	}
}

// fieldsIn tells the columns of a rule from others that have since taken their names.
func (r rule) fieldsIn(table *meta.Table) (fields schema.Schema) {
	for _, position := range r.predicate.Columns() {
		fields = append(fields, table.Schema[position])
	}
	return fields
}

func (c *Checker) trust(wasJudged func(rule) bool) {
	c.rules = slices.DeleteFunc(c.rules, func(r rule) bool { return r.predicate.VariesByWriter() && wasJudged(r) })
}

// Reads returns the positions of the columns that the rules are about.
func (c *Checker) Reads() (positions []int) {
	for _, rule := range c.rules {
		positions = append(positions, rule.predicate.Columns()...)
	}
	return positions
}

// Check fails on the first row that breaks a rule. Columns are the table's. An
// empty partition value in them is first replaced by the null that it will read as.
// A column that keeps its values may be nil, unless it is among the Reads.
func (c *Checker) Check(columns []arrow.Array, rows int) error {
	for _, position := range c.table.Partitions {
		if field := c.table.Schema[position]; columns[position] != nil && field.Nullable && (field.Type.Kind == schema.String || field.Type.Kind == schema.Binary) {
			columns[position] = emptyAsNull(columns[position])
		}
	}
	for i, field := range c.table.Schema {
		if columns[i] == nil {
			continue
		}
		if err := cmp.Or(c.lengths[i].apply(field, columns[i]), c.arrays[i].apply(field, columns[i])); err != nil {
			return err
		}
		if !mayBreakNotNull(columns[i], field.Type, field.Nullable) {
			continue
		}
		for row := range rows {
			if where, found := findNull(values.At(columns[i], row), field.Type, field.Nullable); found {
				return errs.Violation(row, "column %s%s is NOT NULL, and a row has null there", schema.QuoteName(field.Name), where)
			}
		}
	}
	for _, position := range c.table.Partitions {
		if err := checkPartitionValues(c.table.Schema[position], columns[position]); err != nil {
			return err
		}
	}
	for _, rule := range c.rules {
		passing, err := rule.predicate.Select(columns, rows)
		if err != nil {
			return fmt.Errorf("%s: %w", rule.description, err)
		}
		if len(passing) < rows {
			row := 0
			for row < len(passing) && int(passing[row]) == row {
				row++
			}
			return errs.Violation(row, "%s does not hold for a row%s", rule.description, c.describe(rule, columns, row))
		}
	}
	return nil
}

func emptyAsNull(column arrow.Array) arrow.Array {
	offsets, rows, found := values.Offsets(column), make([]int32, column.Len()), false
	for row := range rows {
		if rows[row] = int32(row); offsets[row] == offsets[row+1] && column.IsValid(row) {
			rows[row], found = -1, true
		}
	}
	if !found {
		return column
	}
	return values.Take(column, rows)
}

// checkPartitionValues finds a value that the log cannot hold before the row
// shares a file with others.
func checkPartitionValues(field schema.Field, column arrow.Array) error {
	if kind := field.Type.Kind; column == nil || kind != schema.String && kind != schema.Binary {
		return nil
	}
	offsets, content := values.Offsets(column), values.Content(column)
	for row := range column.Len() {
		if text := content[offsets[row]:offsets[row+1]]; column.IsValid(row) && !utf8.Valid(text) {
			_, err := values.FormatPartition(field.Type, string(text))
			return fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
	}
	return nil
}

func (c *Checker) describe(broken rule, columns []arrow.Array, row int) string {
	text, separator := "", " with "
	for _, column := range broken.predicate.Columns() {
		field := c.table.Schema[column]
		text += fmt.Sprintf("%s%s = %.200s", separator, schema.QuoteName(field.Name), values.AppendJSON(nil, field.Type, values.At(columns[column], row)))
		separator = ", "
	}
	return text
}

// mayBreakNotNull is quick, and errs towards true: a null may lie under a null parent.
func mayBreakNotNull(column arrow.Array, t schema.Type, nullable bool) bool {
	if !nullable && (values.MayHaveNulls(column) || t.Kind == schema.Void) {
		return true
	}
	switch t.Kind {
	case schema.Struct:
		for i, field := range t.Fields {
			if mayBreakNotNull(column.(*array.Struct).Field(i), field.Type, field.Nullable) {
				return true
			}
		}
	case schema.Array:
		return mayBreakNotNull(column.(*array.List).ListValues(), *t.Elem, t.ContainsNull)
	case schema.Map:
		pairs := column.(*array.Map).ListValues().(*array.Struct)
		return mayBreakNotNull(pairs.Field(0), *t.Key, false) || mayBreakNotNull(pairs.Field(1), *t.Elem, t.ContainsNull)
	}
	return false
}

// findNull returns the path within a value of a null that its type forbids.
func findNull(value any, t schema.Type, nullable bool) (where string, found bool) {
	within := func(name string, member any, t schema.Type, nullable bool) bool {
		if where, found = findNull(member, t, nullable); found {
			where = "." + schema.QuoteName(name) + where
		}
		return found
	}
	switch value := value.(type) {
	case nil:
		return "", !nullable
	case []any:
		for i, member := range value {
			if t.Kind == schema.Array && within("element", member, *t.Elem, t.ContainsNull) ||
				t.Kind == schema.Struct && within(t.Fields[i].Name, member, t.Fields[i].Type, t.Fields[i].Nullable) {
				break
			}
		}
	case []values.Entry:
		for _, entry := range value {
			if within("key", entry.Key, *t.Key, false) || within("value", entry.Value, *t.Elem, t.ContainsNull) {
				break
			}
		}
	}
	return where, found
}
