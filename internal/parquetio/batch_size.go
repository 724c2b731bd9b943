package parquetio

import (
	"math"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

const (
	// MaxBatchRows is the most rows in a batch that a Reader sizes.
	MaxBatchRows = 1 << 14
	// A batch is small enough to stay in the processor's cache, unless
	// its arrays would then be too small for what each costs.
	batchBytes, leastArrayBytes = 2 << 20, 32 << 10
	largestBatch                = 16 << 20
	// firstBatchRows show how large the rows are, where the footer cannot.
	firstBatchRows = 1 << 10
	// usualPageMemory is a page and a dictionary of the sizes that most writers stop at.
	usualPageMemory = 2 << 20
)

// sizes is what a Reader knows of how much it reads.
type sizes struct {
	// rawBytes is all of its pages, decompressed.
	rawBytes int64
	// A row takes statedRowBytes by the footer, and took seenRowBytes in the latest batch.
	statedRowBytes, seenRowBytes float64
	// unsure says that strings may be far larger than their indexes show.
	unsure bool
}

// decodedBytes guesses at the memory of all of a column's values.
func (c *columnReader) decodedBytes() float64 {
	if c.values.width > 0 {
		return float64(c.chunk.values) * float64(c.values.width)
	}
	return max(float64(c.chunk.rawSize), 8*float64(c.chunk.values))
}

// mayHideLongValues reports whether a column's dictionary is large, or may be once it is decompressed.
func (c *columnReader) mayHideLongValues() bool {
	const smallDictionary, smallExpansion = 512, 16 << 10
	stored := c.chunk.dataOffset - c.chunk.start()
	return c.values.width == 0 && (stored > smallDictionary || stored > 0 && c.chunk.rawSize-c.chunk.size > smallExpansion)
}

func (r *Reader) estimateSizes() {
	for _, c := range r.columns {
		r.rawBytes += c.chunk.rawSize
		r.statedRowBytes += c.decodedBytes() / float64(r.rows)
		r.unsure = r.unsure || c.mayHideLongValues() && r.rows > 4*firstBatchRows
	}
	// The nulls of a column that the file lacks take memory too.
	r.statedRowBytes += 8 * float64(max(len(r.fields)-len(r.columns), 0))
}

func (r *Reader) observe(arrays []arrow.Array, rows int) {
	r.seenRowBytes, r.unsure = float64(values.BytesOfAll(arrays))/float64(rows), false
}

func (r *Reader) rowBytes() float64 { return max(r.statedRowBytes, r.seenRowBytes, 1) }

func (r *Reader) wishedBatchBytes() float64 {
	return float64(min(max(batchBytes, leastArrayBytes*len(r.columns)), largestBatch))
}

// BatchRows returns how many rows are best read next.
func (r *Reader) BatchRows() int {
	rows := int(min(max(r.wishedBatchBytes()/r.rowBytes(), 1), MaxBatchRows))
	// Arrays of a round number of values fill pooled buffers.
	if rows &^= 1<<max(bits.Len(uint(rows))-2, 0) - 1; r.unsure {
		return min(rows, firstBatchRows)
	}
	return rows
}

// BatchBytes guesses at the memory of a whole batch.
func (r *Reader) BatchBytes() int64 {
	return int64(min(r.wishedBatchBytes(), r.rowBytes()*float64(min(r.rows, MaxBatchRows)))) + 1
}

// pageBytes guesses at the memory of a page and a dictionary for each column.
func (r *Reader) pageBytes() (bytes int64) {
	// That writer makes one page of a whole chunk.
	limit := int64(usualPageMemory)
	if strings.HasPrefix(r.file.createdBy, "DuckDB") {
		limit = math.MaxInt32
	}
	for _, c := range r.columns {
		bytes += min(max(c.chunk.rawSize, 0), limit)
	}
	return bytes
}

// WorkingBytes guesses at the memory that reading holds besides the batches that are out.
func (r *Reader) WorkingBytes() int64 {
	bytes := r.pageBytes()
	if r.columnMajor {
		bytes = min(bytes, roundBytes+keptPageBytes)
	}
	for i := 0; r.file.source.Remote && i < len(r.columns); i++ {
		bytes += min(r.columns[i].chunk.size, 2*partSizeFor(len(r.columns)))
	}
	return bytes
}

// work is about what decoding all of a column costs. Decompressing a byte costs more than decoding one.
func (c *columnReader) work() float64 { return 2*float64(max(c.chunk.rawSize, 0)) + c.decodedBytes() }

// Work is about what reading all rows costs, to compare with that of another Reader.
func (r *Reader) Work() (work float64) {
	for _, c := range r.columns {
		work += c.work()
	}
	return work
}
