package dml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/values"
)

// maxChangeParts bounds the pieces that a block is cut into, which otherwise grow as the square of the source.
const maxChangeParts = 256

// These are the bits of a change's tag. The rest is its place in the source.
const (
	deleteTag = 1 << iota
	snapshotTag
	tagBits = iota
)

// changePart is changes in the table's terms: its columns, of which those that are not carried
// are nil, and then their sequences, the fields that they give, and their tags.
type changePart struct {
	held    spill.Rows
	shelved [][]*spill.Shelved
}

// changeSet is a part, in memory and ordered by key.
type changeSet struct {
	columns []arrow.Array
	// flat has the values of each field.
	flat             []arrow.Array
	sequences, gives *array.Binary
	tags             []int64
	keys             keyRows
	index            *index
	// firsts lists the first change of each key, which stands for the key.
	firsts []int32
}

// split cuts the source into parts, and widens the extents by its keys.
func (c *capture) split(ctx context.Context, extents []extent) error {
	c.parts = make([]changePart, min(max(len(c.source.shelved), 1), maxChangeParts))
	for b, err := range c.source.blocks(c.source.everyColumn()...) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		changes, err := c.normalize(b)
		if err != nil {
			return err
		}
		keys, err := c.join.evaluate(true, changes.Columns, changes.Len)
		if err != nil {
			return err
		}
		for i := range extents {
			extents[i].include(keys.columns[i])
		}
		if len(c.parts) == 1 {
			c.parts[0].held = changes
		} else if err := c.shelve(changes, keys); err != nil {
			return err
		}
	}
	return nil
}

// normalize checks the changes of a block, and returns them as a part holds them.
func (c *capture) normalize(b block) (_ spill.Rows, err error) {
	columns, parts := make([]arrow.Array, len(c.table.Schema)), make([]arrow.Array, len(c.sequence.parts))
	for _, column := range c.carried {
		if field, source := c.table.Schema[column], c.sources[column]; source < 0 {
			columns[column] = values.Repeat(field.Type, nil, b.Len)
		} else if columns[column], err = c.convert(b, source, field); err != nil {
			return spill.Rows{}, err
		}
	}
	for i, part := range c.sequence.parts {
		if parts[i], err = c.convert(b, c.sequence.sources[i], part); err != nil {
			return spill.Rows{}, err
		}
	}
	for _, column := range c.keyColumns {
		if err := checkGiven(b, columns[column], "key", c.table.Schema[column]); err != nil {
			return spill.Rows{}, err
		}
	}
	if err := checkGiven(b, parts[0], "sequence", c.sequence.parts[0]); err != nil {
		return spill.Rows{}, err
	}
	sequences, fault, err := c.sequence.encode(parts, b.Len)
	if err != nil {
		return spill.Rows{}, errs.InRecord(b.first+int64(fault), err)
	}
	tags, err := c.tag(b, sequences)
	if err != nil {
		return spill.Rows{}, err
	}
	gives := c.fields.givenBy(columns, b.Columns[len(c.source.columns)])
	return spill.Rows{Columns: append(columns, sequences, gives, tags), Len: b.Len}, nil
}

// convert returns a column of the source in the type of a field.
func (c *capture) convert(b block, source int, to schema.Field) (arrow.Array, error) {
	converted, err := write.Convert(b.Columns[source], c.source.columns[source].Type, to.Type)
	if err == nil {
		return converted, nil
	}
	record := b.first
	if at, isPlaced := errors.AsType[*errs.RowError](err); isPlaced {
		record, err = record+int64(at.Row), at.Unwrap()
	}
	return nil, errs.InRecord(record, errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("column %s: %w", schema.QuoteName(to.Name), err)))
}

func checkGiven(b block, column arrow.Array, role string, field schema.Field) error {
	for row := 0; column.NullN() > 0 && row < b.Len; row++ {
		if isNull(column, row) {
			return errs.InRecord(b.first+int64(row), fmt.Errorf("a change has no %s: its %s is null or missing", role, schema.QuoteName(field.Name)))
		}
	}
	return nil
}

func (c *capture) tag(b block, sequences *array.Binary) (arrow.Array, error) {
	deleted, err := c.isDelete.pick(b)
	if err != nil {
		return nil, err
	}
	read, err := c.isSnapshot.pick(b)
	if err != nil {
		return nil, err
	}
	tags := make([]int64, b.Len)
	for row := range tags {
		tags[row] = (b.first + int64(row)) << tagBits
	}
	for _, row := range deleted {
		tags[row] |= deleteTag
	}
	for _, row := range read {
		tags[row] |= snapshotTag
		c.ledger.NoteSnapshot(sequences.ValueString(int(row)))
	}
	return array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, b.Len, []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(tags))}, nil, 0, 0)), nil
}

func (c *capture) shelve(changes spill.Rows, keys keyRows) (err error) {
	if c.shelf == nil {
		if c.shelf, err = spill.NewShelf(c.TempDir); err != nil {
			return err
		}
	}
	hashes, rows := make([]uint64, changes.Len), make([][]int32, len(c.parts))
	values.HashRows(hashes, keys.hashable(), 0)
	for row, hash := range hashes {
		// The index of a part goes by the top bits, which must still differ there.
		part := hash >> 32 % uint64(len(rows))
		rows[part] = append(rows[part], int32(row))
	}
	for part, own := range rows {
		if len(own) == 0 {
			continue
		}
		piece, err := c.shelf.Put(values.TakeAll(changes.Columns, own))
		if err != nil {
			return err
		}
		c.parts[part].shelved = append(c.parts[part].shelved, piece)
	}
	return nil
}

func (part changePart) load() (_ spill.Rows, err error) {
	if part.shelved == nil {
		return part.held, nil
	}
	pieces := make([]spill.Rows, len(part.shelved))
	for i, shelved := range part.shelved {
		columns := make([]arrow.Array, len(shelved))
		for j, column := range shelved {
			if column == nil {
				continue
			}
			if columns[j], err = column.Load(); err != nil {
				return spill.Rows{}, err
			}
		}
		pieces[i] = spill.Rows{Columns: columns, Len: columns[len(columns)-1].Len()}
	}
	return join(pieces...)
}

// open returns a part that has changes.
func (c *capture) open(part changePart) (_ *changeSet, err error) {
	rows, err := part.load()
	if err != nil {
		return nil, err
	}
	own := len(c.table.Schema)
	s := &changeSet{
		columns: rows.Columns[:own], flat: c.fields.flatten(rows.Columns),
		sequences: rows.Columns[own].(*array.Binary), gives: rows.Columns[own+1].(*array.Binary), tags: values.Fixed[int64](rows.Columns[own+2]),
	}
	if s.keys, err = c.join.evaluate(true, s.columns, rows.Len); err != nil {
		return nil, err
	}
	s.index = newIndex(s.keys, rows.Len)
	for row, first := range s.index.first {
		if first != 0 {
			s.firsts = append(s.firsts, int32(row))
		}
	}
	return s, nil
}

// blame says which change is at fault.
func (a *application) blame(change int32, err error) error {
	return errs.InRecord(a.tags[change]>>tagBits,
		fmt.Errorf("the change with %s, %s: %w", a.describeKey(change), a.sequence.describe(a.sequences.ValueString(int(change))), err))
}

func (a *application) describeKey(change int32) string {
	parts := make([]string, len(a.keyColumns))
	for i, column := range a.keyColumns {
		parts[i] = describeValue(a.table.Schema[column], values.At(a.columns[column], int(change)))
	}
	return strings.Join(parts, ", ")
}
