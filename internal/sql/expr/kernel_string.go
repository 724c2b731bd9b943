package expr

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/simd"
	"github.com/delta/delta/internal/sql/texts"
)

// letterCase turns the letters from first to last into the other case.
type letterCase struct {
	first, last uint64
	convert     func(string) string
}

var upperCase, lowerCase = letterCase{'a', 'z', texts.Upper}, letterCase{'A', 'Z', texts.Lower}

func (c letterCase) routine(b batch, args []vector) vector { return c.apply(b, args[0]) }

// apply converts ASCII a word at a time, without regard to where rows end.
func (c letterCase) apply(b batch, v vector) vector {
	v = b.spelledOut(v)
	content := v.content()
	if !isASCII(content) {
		return eachRow(b, stringType, b.live(v), func(row int) (string, error) { return c.convert(v.text(row)), nil })
	}
	words := borrow[uint64](b, len(content)/wordBytes+1)
	words[len(words)-1] = 0
	copy(view[byte](words), content)
	// Each sum sets the top bit of the bytes that have reached a letter, or passed one.
	reaches, passes := (0x80-c.first)*eachByte, (0x7f-c.last)*eachByte
	for i, word := range words {
		words[i] = word ^ ((word+reaches)&^(word+passes)&(0x80*eachByte))>>2
	}
	return vector{valid: v.valid, data: view[byte](words), offsets: b.rebased(v.offsets)}
}

func trimSpaces(leading, trailing bool) preparer {
	return always(func(b batch, args []vector) vector {
		v, live := &args[0], b.live(args...)
		out := b.newTexts(len(v.content()))
		for _, row := range b.rowsOf(live) {
			from, to := v.span(int(row))
			for leading && from < to && v.data[from] == ' ' {
				from++
			}
			for trailing && from < to && v.data[to-1] == ' ' {
				to--
			}
			out.begin(int(row))
			out.add(v.data, from, to)
		}
		return out.finish(live)
	})
}

func (b batch) spanSizes(v vector) vector {
	sizes := borrow[int32](b, b.rows)
	if v.repeats == 0 {
		simd.Differences(sizes, v.offsets)
		return fixedVector(sizes, v.valid)
	}
	for i := range sizes {
		sizes[i] = v.offsets[1] - v.offsets[0]
	}
	return fixedVector(sizes, v.valid)
}

func countBytes(b batch, args []vector) vector { return b.spanSizes(args[0]) }

func countCharacters(b batch, args []vector) vector {
	counts := countBytes(b, args)
	if v, sizes := &args[0], view[int32](counts.data); !isASCII(v.content()) {
		for _, row := range b.rowsOf(b.live(args...)) {
			sizes[row] = int32(runeCount(v.text(int(row))))
		}
	}
	return counts
}

func prepareSubstring(call *node) routine {
	// Looking through longer texts for other characters takes longer than counting the few that are wanted.
	const longestScanned = 128
	return func(b batch, args []vector) vector {
		v, starts, counts, live := &args[0], view[int32](args[1].data), view[int32](args[2].data), b.live(args...)
		bytewise := call.typ.Kind == schema.Binary || len(v.content())/longestScanned <= b.rows && isASCII(v.content())
		out := b.newTexts(0)
		for _, row := range b.rowsOf(live) {
			from, to := v.span(int(row))
			start, count, size := int64(starts[row]), int64(counts[row]), int64(to-from)
			switch {
			case start > 0:
				start--
			case start < 0 && bytewise:
				start += size
			case start < 0:
				start += runeCount(v.text(int(row)))
			}
			if out.begin(int(row)); bytewise {
				first := min(max(start, 0), size)
				out.add(v.data, from+int(first), from+int(min(max(start+count, first), size)))
			} else {
				out.addString(characters(v.text(int(row)), start, start+count))
			}
		}
		return out.finish(live)
	}
}

func concatTexts(b batch, args []vector) vector {
	out, live := b.newTexts(0), b.live(args...)
	for _, row := range b.rowsOf(live) {
		out.begin(int(row))
		for i := range args {
			from, to := args[i].span(int(row))
			out.add(args[i].data, from, to)
		}
	}
	return out.finish(live)
}

// joinTextRows puts the first argument between the others, and passes over those that are null.
func joinTextRows(b batch, args []vector) vector {
	out, live := b.newTexts(0), b.live(args[0])
	for _, row := range b.rowsOf(live) {
		out.begin(int(row))
		started := false
		for i := 1; i < len(args); i++ {
			if args[i].valid != nil && !args[i].valid.has(int(row)) {
				continue
			}
			if started {
				out.addRow(&args[0], int(row))
			}
			out.addRow(&args[i], int(row))
			started = true
		}
	}
	return out.finish(live)
}
