package write

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// partitionValue is a column's position, and a value of it as we spell it.
type partitionValue struct {
	column int
	text   string
}

// From names the file that the next rows come from. A partition value that they
// still have keeps its text, which may mean another time to a reader in another zone.
func (w *Writer) From(file *actions.Add) error {
	table, spellings := w.layout.table, map[partitionValue]string{}
	for _, position := range table.Partitions {
		field := table.Schema[position]
		theirs := table.PartitionText(field, file.PartitionValues)
		value, err := meta.ParsePartition(field, theirs)
		if err != nil {
			return err
		}
		if ours, err := values.FormatPartition(field.Type, value); err == nil && ours != theirs {
			spellings[partitionValue{position, ours}] = theirs
		}
	}
	if !maps.Equal(spellings, w.spellings) {
		w.spellings = spellings
		clear(w.partitions)
	}
	return nil
}

// split returns the partitions that the rows belong to, those with an open file first,
// and the rows in that order. It sets each partition's batchRows.
func (w *Writer) split(columns []arrow.Array, rows int) (groups []*partition, sorted []int32, err error) {
	keys := make([]arrow.Array, len(w.layout.table.Partitions))
	for i, position := range w.layout.table.Partitions {
		keys[i] = columns[position]
	}
	// Each row is given the number of its partition, in place of the first row with its values.
	_, numbers := values.NewRowIndex(keys, rows)
	var key []byte
	counts := w.counts
	for row, first := range numbers {
		if int(first) < row {
			numbers[row] = numbers[first]
			counts[numbers[row]]++
			continue
		}
		key = key[:0]
		for _, column := range keys {
			key = appendPartitionKey(key, column, row)
		}
		p := w.partitions[string(key)]
		if p == nil {
			if p, err = w.partitionOf(string(key), func(position int) any { return values.At(columns[position], row) }); err != nil {
				clear(w.counts)
				return nil, nil, err
			}
			counts = w.counts
		}
		if numbers[row] = p.number; counts[p.number] == 0 {
			groups = append(groups, p)
		}
		counts[p.number]++
	}
	groups = w.inOrder(groups)
	start := int32(0)
	for _, p := range groups {
		p.batchRows, counts[p.number], start = counts[p.number], start, start+counts[p.number]
	}
	sorted = make([]int32, rows)
	for row, number := range numbers {
		sorted[counts[number]] = int32(row)
		counts[number]++
	}
	for _, p := range groups {
		counts[p.number] = 0
	}
	return groups, sorted, nil
}

// inOrder sorts the partitions that have a count by number, with those that have an open file first.
func (w *Writer) inOrder(groups []*partition) []*partition {
	if len(groups) < len(w.ordered)/16 {
		slices.SortFunc(groups, func(a, b *partition) int { return cmp.Compare(a.number, b.number) })
	} else {
		groups = groups[:0]
		for number, count := range w.counts {
			if count > 0 {
				groups = append(groups, w.ordered[number])
			}
		}
	}
	open := slices.DeleteFunc(slices.Clone(w.open), func(p *partition) bool { return p.file == nil || w.counts[p.number] == 0 })
	return slices.Insert(slices.DeleteFunc(groups, func(p *partition) bool { return p.file != nil }), 0, open...)
}

// appendPartitionKey tells the two zeros apart. They sort as one, but a row takes
// its value from its partition, and so would take the sign of another row.
func appendPartitionKey(key []byte, column arrow.Array, row int) []byte {
	negative := false
	switch column := column.(type) {
	case *array.Float32:
		negative = math.Signbit(float64(column.Value(row)))
	case *array.Float64:
		negative = math.Signbit(column.Value(row))
	}
	if key = values.AppendKey(key, column, row); negative {
		key = append(key, '-')
	}
	return key
}

// partitionOf finds or makes a partition, given the value of each column by its position.
func (w *Writer) partitionOf(key string, valueAt func(position int) any) (*partition, error) {
	if p := w.partitions[key]; p != nil {
		return p, nil
	}
	table, spelt := w.layout.table, actions.PartitionValues{}
	var texts []byte
	for _, position := range table.Partitions {
		field := table.Schema[position]
		text, err := values.FormatPartition(field.Type, valueAt(position))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
		text = cmp.Or(w.spellings[partitionValue{position, text}], text)
		// No valid UTF-8 holds this byte.
		spelt[table.PhysicalName(field)], texts = text, append(append(texts, text...), 0xff)
	}
	p := w.byText[string(texts)]
	if p == nil {
		p = &partition{writer: w, id: w.env.UUID(), number: int32(len(w.ordered)), values: spelt}
		w.byText[string(texts)], w.ordered, w.counts = p, append(w.ordered, p), append(w.counts, 0)
	}
	w.partitions[key] = p
	return p, nil
}
