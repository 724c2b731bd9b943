package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/sql/syntax"
)

var sqlNames = [...]string{
	Void: "VOID", Boolean: "BOOLEAN", Byte: "TINYINT", Short: "SMALLINT", Integer: "INT", Long: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Decimal: "DECIMAL", String: "STRING", Binary: "BINARY",
	Date: "DATE", Timestamp: "TIMESTAMP", TimestampNTZ: "TIMESTAMP_NTZ", Variant: "VARIANT",
	Array: "ARRAY", Map: "MAP", Struct: "STRUCT",
}

var kindsByName = func() map[string]Kind {
	kinds := map[string]Kind{
		"BOOL": Boolean, "REAL": Float, "NUMERIC": Decimal, "DEC": Decimal, "NULL": Void,
		"TEXT": String, "TIMESTAMP_LTZ": Timestamp, "TIMESTAMPNTZ": TimestampNTZ,
	}
	for kind := range sqlNames {
		kinds[sqlNames[kind]] = Kind(kind)
		kinds[strings.ToUpper(jsonNames[kind])] = Kind(kind)
	}
	return kinds
}()

// String returns the kind's name in SQL.
func (k Kind) String() string {
	switch {
	case k == YearMonthInterval:
		return Interval(Year, Month).String()
	case k == DayTimeInterval:
		return Interval(Day, Second).String()
	case k >= kindCount:
		return "KIND(" + strconv.Itoa(int(k)) + ")"
	}
	return sqlNames[k]
}

// String returns the type as ParseType reads it.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case String:
		if t.Collation != "" {
			return "STRING COLLATE " + QuoteName(t.Collation)
		}
	case YearMonthInterval, DayTimeInterval:
		return t.intervalString()
	case Array:
		return fmt.Sprintf("ARRAY<%s>", t.Elem)
	case Map:
		return fmt.Sprintf("MAP<%s, %s>", t.Key, t.Elem)
	case Struct:
		return "STRUCT<" + t.Fields.join(": ") + ">"
	}
	return t.Kind.String()
}

// String returns the names, types and nullability as Parse reads them.
func (s Schema) String() string { return s.join(" ") }

func (s Schema) join(separator string) string {
	parts := make([]string, len(s))
	for i, f := range s {
		parts[i] = QuoteName(f.Name) + separator + f.Type.String()
		if !f.Nullable {
			parts[i] += " NOT NULL"
		}
	}
	return strings.Join(parts, ", ")
}

// QuoteName puts a column name in backticks, unless it is a plain word.
func QuoteName(name string) string {
	if syntax.IsWord(name) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// Parse reads columns in Spark SQL's syntax, such as
//
//	id BIGINT NOT NULL, tags ARRAY<STRING> COMMENT 'free text', `a b` STRUCT<x: DECIMAL(9,2)>
//
// The whole may stand in STRUCT<>. A string may be CHAR(n), VARCHAR(n) or STRING COLLATE name, and
// a column may have one of
//
//	DEFAULT expression
//	GENERATED ALWAYS AS (expression)
//	GENERATED {ALWAYS | BY DEFAULT} AS IDENTITY [([START WITH n] [INCREMENT BY m])]
//
// These become the field's metadata. Expressions are kept as text.
func Parse(text string) (Schema, error) {
	p := &sqlParser{rest: text}
	wrapped := p.keywords("STRUCT") && p.accept("<")
	if !wrapped {
		p.rest = text
	}
	fields := p.fields(0)
	if wrapped {
		p.require(">")
	}
	if err := p.finish(); err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	if err := fields.Validate(); err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	return fields, nil
}

// ParseType reads one type in Spark SQL's syntax, such as MAP<STRING, INT>.
func ParseType(text string) (Type, error) {
	p := &sqlParser{rest: text}
	t, bounded := p.dataType(0)
	if bounded != "" {
		p.fail(errors.New("CHAR and VARCHAR are declared with their column: use STRING"))
	}
	if err := p.finish(); err != nil {
		return Type{}, err
	}
	return t, t.validate(0)
}

// ParsePath splits a possibly nested column name, such as a.`b.c`, into its parts.
func ParsePath(text string) ([]string, error) {
	p := &sqlParser{rest: text}
	path := []string{p.name()}
	for p.accept(".") {
		path = append(path, p.name())
	}
	if err := p.finish(); err != nil {
		return nil, fmt.Errorf("invalid column name %q: %w", text, err)
	}
	return path, nil
}
