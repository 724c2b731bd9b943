package write

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// Conformer turns a user's rows into a table's: it matches columns by name,
// converts values that fit, fills in absent columns and checks the constraints.
// It is safe for concurrent use.
type Conformer struct {
	table *meta.Table
	input schema.Schema
	// sources holds, for each column of the table, its position in the input or -1.
	sources []int
	// bits holds the mark of each column of the input.
	bits []int
	// filled lists the columns that fill themselves, the generated ones last, as they may use the others.
	filled []int
	// fills binds a default or generation expression once a row needs it.
	fills      []func() (*expr.Bound, error)
	checker    *Checker
	identities *Identities
}

// NewConformer refuses input whose columns cannot go into the table. Identity
// values come from identities, and now is the time that defaults see.
func NewConformer(table *meta.Table, input schema.Schema, identities *Identities, now time.Time) (*Conformer, error) {
	if err := input.Validate(); err != nil {
		return nil, fmt.Errorf("the input's schema: %w", err)
	}
	if i := slices.Index(meta.Positions(input, table.Schema), -1); i >= 0 {
		return nil, errs.Mark(errs.ErrSchemaMismatch,
			fmt.Errorf("the input does not fit: %w (merge the schemas to add it)", meta.NoColumn([]string{input[i].Name}, table.Schema)))
	}
	checker, err := NewChecker(table)
	if err != nil {
		return nil, err
	}
	c := &Conformer{table: table, input: input, sources: meta.Positions(table.Schema, input), bits: absent.Bits(input, 0), checker: checker, identities: identities}
	var generated []int
	for i, field := range table.Schema {
		c.fills = append(c.fills, sync.OnceValues(func() (*expr.Bound, error) { return Fill(table, field, now) }))
		if err := c.checkColumn(i); err != nil {
			return nil, err
		}
		if field.Metadata[meta.GenerationKey] != nil {
			generated = append(generated, i)
		} else if field.Metadata[meta.DefaultKey] != nil || field.Metadata[meta.IdentityKey] != nil {
			c.filled = append(c.filled, i)
		}
	}
	c.filled = append(c.filled, generated...)
	return c, nil
}

func (c *Conformer) checkColumn(column int) error {
	field, source := c.table.Schema[column], c.sources[column]
	identity, isIdentity := meta.IdentityOf(field)
	switch {
	case source >= 0 && isIdentity && !identity.Explicit:
		return errs.New(errs.ErrConstraint, "column %s is GENERATED ALWAYS AS IDENTITY, so the input must not have it", schema.QuoteName(field.Name))
	case source >= 0 && !expr.Convertible(c.input[source].Type, field.Type):
		return errs.Mark(errs.ErrSchemaMismatch,
			fmt.Errorf("the input does not fit: column %s is %s there, and %s in the table", schema.QuoteName(field.Name), c.input[source].Type, field.Type))
	case source >= 0 || isIdentity:
		return nil
	}
	fill, err := c.fills[column]()
	if err == nil && fill == nil && !field.Nullable {
		return errs.New(errs.ErrConstraint, "column %s is NOT NULL, and the input lacks it", schema.QuoteName(field.Name))
	}
	return err
}

// StillOpen returns the positions of the columns that have a stand-in for their type,
// and get only nulls. Files that leave them out stay valid whatever type they take.
func (c *Conformer) StillOpen() (positions []int) {
	for i, field := range c.table.Schema {
		source := c.sources[i]
		if meta.IsOpen(field) && field.Nullable && !slices.Contains(c.filled, i) && (source < 0 || c.input[source].Type.Kind == schema.Void) {
			positions = append(positions, i)
		}
	}
	return positions
}

// Fill returns the generation expression or default of a column, over the
// table's columns, or nil if it has neither.
func Fill(table *meta.Table, field schema.Field, now time.Time) (bound *expr.Bound, err error) {
	var text string
	if !field.Lookup(meta.GenerationKey, &text) && !field.Lookup(meta.DefaultKey, &text) {
		return nil, nil
	}
	parsed, err := expr.Parse(text)
	if err == nil {
		bound, err = expr.Bind(parsed.At(now), expr.Relation{Schema: table.Schema})
	}
	if err == nil {
		bound, err = bound.CastTo(field.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("column %s gets its value from %s: %w", schema.QuoteName(field.Name), text, err)
	}
	return bound, nil
}

// Apply takes the input's canonical columns, and maybe marks after them, and returns the table's.
func (c *Conformer) Apply(input []arrow.Array, rows int) (columns []arrow.Array, err error) {
	var marks arrow.Array
	if len(input) > len(c.input) {
		marks = input[len(c.input)]
	}
	return c.ApplyPartly(input, rows, func(position int) []int32 { return absent.Rows(marks, c.bits[position]) })
}

// ApplyPartly is Apply with a function that lists the rows which lack a column of the input.
func (c *Conformer) ApplyPartly(input []arrow.Array, rows int, lacking func(position int) []int32) (columns []arrow.Array, err error) {
	columns = make([]arrow.Array, len(c.sources))
	for i, field := range c.table.Schema {
		if source := c.sources[i]; source < 0 {
			columns[i] = values.Repeat(field.Type, nil, rows)
		} else if columns[i], err = Convert(input[source], c.input[source].Type, field.Type); err != nil {
			return nil, errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err))
		}
	}
	for _, i := range c.filled {
		if source := c.sources[i]; source < 0 {
			columns[i], err = c.fill(i, columns, rows)
		} else if gaps := lacking(source); len(gaps) > 0 {
			var filling arrow.Array
			if filling, err = c.fill(i, values.TakeAll(columns, gaps), len(gaps)); err == nil {
				columns[i] = absent.Fill(columns[i], gaps, filling)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", schema.QuoteName(c.table.Schema[i].Name), err)
		}
	}
	return columns, c.checker.Check(columns, rows)
}

// fill returns the values of a column that some rows do not give.
func (c *Conformer) fill(column int, columns []arrow.Array, rows int) (arrow.Array, error) {
	if identity, is := meta.IdentityOf(c.table.Schema[column]); is {
		return c.identities.Next(identity, rows)
	}
	bound, err := c.fills[column]()
	if err != nil {
		return nil, err
	}
	return bound.Eval(columns, rows)
}
