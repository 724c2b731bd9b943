package parquetio

import (
	"cmp"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

const (
	defaultGroupRows  = 1 << 20
	defaultGroupBytes = 64 << 20
	leastGroupMemory  = 16 << 20
	leastOpenPage     = 4 << 10
	// A file with more leaves than manyLeaves keeps its hash tables dense.
	manyLeaves = 64
)

// WriterOptions are a Writer's settings. The zero value is usable.
type WriterOptions struct {
	Mapping Mapping
	// Codec is a name that CheckCodec accepts. The default is snappy.
	Codec string
	// CopiesOtherCodecs lets ColumnGroup.Copy keep a chunk that another common codec has compressed.
	CopiesOtherCodecs bool
	// A row group ends at RowGroupRows rows, or about RowGroupBytes compressed. It goes on while
	// dictionaries are much of that, until it takes twice as much memory.
	RowGroupRows, RowGroupBytes int64
	// Bloom has the logical paths of the columns that get Bloom filters. A path
	// that leads to no primitive column of the file is ignored.
	Bloom [][]string
	// MarkVariants annotates VARIANT columns, for a file that has no table to say what
	// they are. Spark 4.0 cannot open such a file.
	MarkVariants bool
	// KeepVoids stores VOID columns, for such a file too.
	KeepVoids bool
	// Metadata goes into the footer.
	Metadata map[string][]byte
	// Parallel is how many goroutines encode columns, if the process's budget has them.
	Parallel int
	// Background writes a row group out while the next is encoded. Close or Abandon must then follow.
	Background bool
}

// WriterPlan is what files of the same columns and options have in common. It is safe for concurrent use.
type WriterPlan struct {
	schema  schema.Schema
	opts    WriterOptions
	codec   codec
	root    *node
	leaves  []*node
	columns []*leafColumn
	// firstLeaf has where each top-level column starts among the leaves, and where the last ends.
	firstLeaf []int
	// byPath finds the first leaf beneath each field outside lists and maps.
	byPath map[string]int
	steps  int

	groupMemory int64
	// openPageBytes is the most that a column's open page keeps between writes.
	openPageBytes int
}

func pathKey(path []string) string { return strings.ToLower(strings.Join(path, "\x00")) }

// NewWriterPlan lays out files of the given columns.
func NewWriterPlan(columns schema.Schema, opts WriterOptions) (*WriterPlan, error) {
	codec, err := parseCodec(opts.Codec)
	if err != nil {
		return nil, err
	}
	if err := columns.Validate(); err != nil {
		return nil, err
	}
	root := &node{name: "schema", physical: typeGroup}
	builder := schemaBuilder{mapping: opts.Mapping, markVariants: opts.MarkVariants, keepVoids: opts.KeepVoids}
	if err := builder.addFields(place{parent: root}, columns); err != nil {
		return nil, err
	}
	opts.RowGroupRows = cmp.Or(max(opts.RowGroupRows, 0), defaultGroupRows)
	opts.RowGroupBytes = cmp.Or(max(opts.RowGroupBytes, 0), defaultGroupBytes)
	p := &WriterPlan{schema: columns, opts: opts, codec: codec, root: root, columns: builder.columns}
	p.groupMemory = max(2*opts.RowGroupBytes, leastGroupMemory)
	p.openPageBytes = int(min(max(p.groupMemory/4/int64(len(p.columns)+1), leastOpenPage), fullPageBytes))
	p.indexLeaves()
	return p, nil
}

func (p *WriterPlan) indexLeaves() {
	blooms := map[string]bool{}
	for _, path := range p.opts.Bloom {
		blooms[pathKey(path)] = true
	}
	p.firstLeaf, p.byPath = make([]int, len(p.schema)+1), make(map[string]int, len(p.columns))
	for i, c := range slices.Backward(p.columns) {
		c.wantsBloom = len(blooms) > 0 && c.kind != schema.Boolean && blooms[pathKey(c.path())]
		for _, step := range c.steps {
			if step.node.rep == 0 {
				p.byPath[pathKey(step.path)] = i
			}
		}
	}
	for _, c := range p.columns {
		p.leaves, p.steps = append(p.leaves, c.leaf), p.steps+len(c.steps)
		p.firstLeaf[c.steps[0].child+1]++
	}
	for i := range p.schema {
		p.firstLeaf[i+1] += p.firstLeaf[i]
	}
}
