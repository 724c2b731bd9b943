package expr

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"
)

const (
	wordBytes = 8
	// eachByte, times a byte, repeats that throughout a word.
	eachByte = 0x0101010101010101
	// shortText is the size up to which a text is copied as one block, with what follows it.
	shortText = 16
)

var errTooMuchText = errors.New("the strings of one batch would take more than 2 GiB")

// span returns where a row's text lies in data.
func (v *vector) span(row int) (from, to int) {
	row &^= v.repeats
	return int(v.offsets[row]), int(v.offsets[row+1])
}

// text returns a string that is good only as long as the vector is.
func (v *vector) text(row int) string {
	from, to := v.span(row)
	return unsafe.String(unsafe.SliceData(v.data[from:to]), to-from)
}

// content returns the texts of all rows, end to end.
func (v *vector) content() []byte { return v.data[v.offsets[0]:v.offsets[len(v.offsets)-1]] }

// wordAt returns the bytes from a position on, and zeros past the end. Data holds at least a word.
func wordAt(data []byte, position int) uint64 {
	if last := len(data) - wordBytes; position > last {
		return binary.LittleEndian.Uint64(data[last:]) >> uint(8*(position-last))
	}
	return binary.LittleEndian.Uint64(data[position : position+wordBytes])
}

var byteMasks = [wordBytes + 1]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// firstBytes is the mask for so many bytes of a word, or for all of it.
func firstBytes(n int) uint64 { return byteMasks[clamp(uint64(n), wordBytes)] }

// firstWord returns the start of a text as a word, and the mask for the bytes that it has.
func firstWord(text string) (word, mask uint64) {
	var padded [wordBytes]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint64(padded[:]), firstBytes(len(text))
}

func isASCII(data []byte) bool {
	const topBits = 0x80 * eachByte
	word := binary.LittleEndian.Uint64
	for ; len(data) >= 32; data = data[32:] {
		if (word(data)|word(data[8:])|word(data[16:])|word(data[24:]))&topBits != 0 {
			return false
		}
	}
	return !slices.ContainsFunc(data, func(c byte) bool { return c >= utf8.RuneSelf })
}

// rebased returns offsets that start from zero.
func (b batch) rebased(offsets []int32) []int32 {
	if offsets[0] == 0 {
		return offsets
	}
	out := borrow[int32](b, len(offsets))
	for i, offset := range offsets {
		out[i] = offset - offsets[0]
	}
	return out
}

// spelledOut gives each row its own copy of a text constant, for the loops that need that.
func (b batch) spelledOut(v vector) vector {
	if v.repeats == 0 || v.offsets == nil {
		return v
	}
	out := b.newTexts(0)
	for _, row := range b.rowsOf(b.live(v)) {
		out.begin(int(row))
		out.addRow(&v, int(row))
	}
	return out.finish(v.valid)
}

// textBuilder makes a vector of texts in the order of the rows. A row that is never begun is empty.
type textBuilder struct {
	batch       batch
	offsets     []int32
	data        []byte
	begun, used int
}

// newTexts takes a guess at the bytes of all rows.
func (b batch) newTexts(size int) textBuilder {
	return textBuilder{batch: b, offsets: borrow[int32](b, b.rows+1), data: b.lend(min(size, math.MaxInt32/2) + shortText)}
}

func (t *textBuilder) begin(row int) {
	for ; t.begun <= row; t.begun++ {
		t.offsets[t.begun] = int32(t.used)
	}
}

// add appends data[from:to] to the row that was begun last.
func (t *textBuilder) add(data []byte, from, to int) {
	size := to - from
	if size > min(len(t.data), math.MaxInt32)-shortText-t.used && !t.grow(size) {
		return
	}
	if uint(size) <= shortText && from+shortText <= len(data) {
		*(*[shortText]byte)(t.data[t.used:]) = [shortText]byte(data[from:])
	} else {
		copy(t.data[t.used:], data[from:to])
	}
	t.used += size
}

func (t *textBuilder) addRow(v *vector, row int) {
	from, to := v.span(row)
	t.add(v.data, from, to)
}

func (t *textBuilder) addString(s string) {
	t.add(unsafe.Slice(unsafe.StringData(s), len(s)), 0, len(s))
}

func (t *textBuilder) grow(size int) bool {
	if size > math.MaxInt32-shortText-t.used {
		t.batch.fail(errTooMuchText)
		return false
	}
	larger := t.batch.lend(t.used + size + shortText)
	copy(larger, t.data[:t.used])
	t.data = larger
	return true
}

func (t *textBuilder) finish(valid bitmap) vector {
	t.begin(t.batch.rows)
	return vector{valid: valid, data: t.data, offsets: t.offsets}
}
