package parquetio

import (
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/base/simd"
)

// valueMode is how a chunk's next values are stored.
type valueMode uint8

const (
	// undecided values wait in the PLAIN encoding until they fill a page.
	undecided valueMode = iota
	plainMode
	dictionaryMode
)

// habits are what a column's earlier row groups have shown. They outlast a file.
type habits struct {
	// chunkValues is how many values the last full chunk had, or 0.
	chunkValues int64
	// maxEntries, if not 0, is well below the size of a dictionary that has failed to pay.
	maxEntries int
	// repeats says that the last full chunk had far more values than its bounds leave room for.
	repeats bool
	// pages counts those since the encoding was chosen, and texture is what the last probe found.
	pages   int
	texture texture
}

// enoughRepeats is how many repeats must be expected for their absence to mean something.
const enoughRepeats = 12

// repeatsTooRarely says that some values repeat clearly less than if they were drawn evenly from capacity distinct ones.
func repeatsTooRarely(count, distinct int, capacity float64) bool {
	expected := float64(count) + capacity*math.Expm1(-float64(count)/capacity)
	return expected >= enoughRepeats && float64(count-distinct) < expected-2*math.Sqrt(expected)
}

// entriesThatFit returns how many values a dictionary can hold, if count of them take size bytes.
func entriesThatFit(count, size int) float64 {
	return maxDictionaryBytes * float64(count) / float64(size)
}

// choose looks at a sample of the first values of a chunk, which may come to have about chunkValues.
func (c *columnWriter) choose(w *workspace, v leafValues, chunkValues int64) valueMode {
	if v.count == 0 || c.habits.repeats {
		return dictionaryMode
	}
	// With more distinct values than this, too few would come twice.
	capacity := min(entriesThatFit(v.count, v.plainSize), 2*float64(chunkValues))
	if c.habits.maxEntries > 0 {
		capacity = min(capacity, float64(c.habits.maxEntries))
	}
	count := min(v.count, int(math.Sqrt(4*enoughRepeats*capacity))+4*enoughRepeats)
	if repeatsTooRarely(count, w.distinctInSample(v, count, c.leaf.width()), capacity) {
		return plainMode
	}
	return dictionaryMode
}

// distinctInSample takes one value from each of count stretches, at places that keep no time with the data.
func (w *workspace) distinctInSample(v leafValues, count, width int) (distinct int) {
	order := bits.Len(uint(count)) + 2
	w.sampled = resize(w.sampled, 1<<order)
	clear(w.sampled)
	stride, noise := uint64(v.count)<<16/uint64(count), uint64(1)
	for i := range uint64(count) {
		noise = noise*6364136223846793005 + 1442695040888963407
		from, to := i*stride>>16, (i+1)*stride>>16
		key := v.hashAt(int(from+(to-from)*(noise>>32)>>32), width) | 1
		at := int(key >> (64 - order))
		for w.sampled[at] != 0 && w.sampled[at] != key {
			at = (at + 1) & (len(w.sampled) - 1)
		}
		if w.sampled[at] == 0 {
			w.sampled[at] = key
			distinct++
		}
	}
	return distinct
}

func (v leafValues) hashAt(i, width int) uint64 {
	var key uint64
	switch width {
	case 4:
		key = uint64(le.Uint32(v.data[4*i:]))
	case 8:
		key = le.Uint64(v.data[8*i:])
	default:
		var whole simd.Key
		whole.Set(v.data[v.starts[i]:v.ends[i]])
		key = whole.Hash()
	}
	key = (key ^ key>>32) * goldenMultiplier
	return (key ^ key>>32) * goldenMultiplier
}

// dictionaryIsHopeless says that it is full, or on its way to that.
func (c *columnWriter) dictionaryIsHopeless() bool {
	d := &c.dictionary
	if d.count == 0 || len(d.plain.items) > maxDictionaryBytes {
		return d.count > 0
	}
	return !c.habits.repeats && repeatsTooRarely(c.indexedValues, d.count, entriesThatFit(d.count, len(d.plain.items)))
}

// dictionarySaves returns how many bytes less the indexed values take than they would in the PLAIN encoding.
func (c *columnWriter) dictionarySaves() int {
	const pageOverhead = 24
	d := &c.dictionary
	return c.indexedBytes - len(d.plain.items) - c.indexedValues*d.indexWidth()/8 - pageOverhead
}

// learn draws on a finished chunk that was as large as they get.
func (c *columnWriter) learn() {
	h := &c.habits
	h.chunkValues = c.chunk.values - c.chunk.nulls
	switch {
	case c.failedEntries > 0:
		h.maxEntries = max(c.failedEntries/8, 1)
	case h.maxEntries < maxDictionaryBytes:
		h.maxEntries *= 2 // so that data that changes gets another chance
	}
	// A sample cannot see values that come round again after many pages.
	span, known := c.chunkBounds.span()
	h.repeats = known && c.leaf.isInteger() && span < uint64(min(h.chunkValues/4, maxDictionaryBytes/int64(c.leaf.width())))
}

// span returns the difference between bounds that are integers.
func (b bounds) span() (_ uint64, known bool) {
	switch least := b.min.(type) {
	case int64:
		return uint64(b.max.(int64) - least), true
	case decimal128.Num:
		difference := b.max.(decimal128.Num).Sub(least)
		return difference.LowBits(), difference.HighBits() == 0
	}
	return 0, false
}
