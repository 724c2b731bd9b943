package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise(r *rand.Rand, n int) []byte {
	out := make([]byte, n)
	for i := range out {
		out[i] = byte(r.Uint32())
	}
	return out
}

// someMarks are all clear, all set, or anything between.
func someMarks(r *rand.Rand, n int) (bitmap []byte, set int) {
	bitmap = make([]byte, (n+7)/8)
	share := []float64{0, 0.02, 0.5, 0.98, 1}[r.IntN(5)]
	for i := range n {
		if r.Float64() < share {
			bitmap[i/8] |= 1 << (i % 8)
			set++
		}
	}
	return bitmap, set
}

func isSet(bitmap []byte, i int) bool { return i/8 < len(bitmap) && bitmap[i/8]>>(i%8)&1 == 1 }

func wordsOf(bitmap []byte) []uint64 {
	words := make([]uint64, (len(bitmap)+7)/8)
	for i := range words {
		words[i] = BitsAt(bitmap, 64*i)
	}
	return words
}

func TestUnpackingTakesEachValuesBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		width, n := r.IntN(33), r.IntN(200)
		src := noise(r, max(n*width/8+r.IntN(40)-5, 0))
		want := make([]uint32, n)
		for bit := range n * width {
			if isSet(src, bit) {
				want[bit/width] |= 1 << (bit % width)
			}
		}
		fast, plain := make([]uint32, n), make([]uint32, n)
		UnpackWords(fast, src, width)
		unpackPlainly(plain, src, width)
		if !slices.Equal(fast, want) || !slices.Equal(plain, want) {
			t.Fatalf("%d values of %d bits from %x: %v and %v", n, width, src, fast, plain)
		}
		if small := make([]byte, n); width <= 8 {
			UnpackBytes(small, src, width)
			if !slices.EqualFunc(small, want, func(a byte, b uint32) bool { return uint32(a) == b }) {
				t.Fatalf("%d bytes of %d bits from %x: %v", n, width, src, small)
			}
		}
	}
}

func TestBytesWithinARangeAreMarked(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		levels, a, b := noise(r, r.IntN(300)), byte(r.Uint32()), byte(r.Uint32())
		want := make([]uint64, (len(levels)+63)/64)
		var positions []int32
		for i, level := range levels {
			if level >= min(a, b) && level <= max(a, b) {
				want[i/64] |= 1 << (i % 64)
				positions = append(positions, int32(i))
			}
		}
		fast, plain := wordsOf(noise(r, 8*len(want))), wordsOf(noise(r, 8*len(want)))
		MarkBytes(fast, levels, min(a, b), max(a, b))
		markBytesPlainly(plain, levels, min(a, b), max(a, b))
		if !slices.Equal(fast, want) || !slices.Equal(plain, want) || !slices.Equal(MarkedPositions(nil, want), positions) {
			t.Fatalf("%v between %d and %d: %x and %x", levels, a, b, fast, plain)
		}
	}
}

func TestKeptMarksCloseUp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for range 1000 {
		n := r.IntN(400)
		marks, _ := someMarks(r, n)
		kept, _ := someMarks(r, n)
		want, at := make([]uint64, (n+63)/64), 0
		for i := range n {
			if isSet(kept, i) {
				if isSet(marks, i) {
					want[at/64] |= 1 << (at % 64)
				}
				at++
			}
		}
		got, fast, plain := wordsOf(marks), wordsOf(marks), wordsOf(marks)
		KeepMarks(got, wordsOf(kept))
		extractBits(fast, wordsOf(kept))
		extractBitsPlainly(plain, wordsOf(kept))
		if !slices.Equal(got, want) || !slices.Equal(fast, plain) {
			t.Fatalf("%x kept by %x: %x", marks, kept, got)
		}
	}
}

func wantSpread[T Spreadable](t *testing.T, r *rand.Rand, value func(uint64) T) {
	n := r.IntN(150)
	bitmap, count := someMarks(r, n)
	fast, want := make([]T, n), make([]T, n)
	for i, next := 0, 0; i < n; i++ {
		if fast[i] = value(r.Uint64()); isSet(bitmap, i) {
			want[i] = fast[next]
			next++
		}
	}
	plain := slices.Clone(fast)
	Spread(fast, count, bitmap)
	spreadPlainly(plain, 0, count, bitmap)
	if !slices.Equal(fast, want) || !slices.Equal(plain, want) {
		t.Fatalf("by %x: %v and %v, not %v", bitmap, fast, plain, want)
	}
}

func TestValuesAreSpreadToTheirPlaces(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	for range 1000 {
		wantSpread(t, r, func(v uint64) uint8 { return uint8(v) })
		wantSpread(t, r, func(v uint64) uint16 { return uint16(v) })
		wantSpread(t, r, func(v uint64) uint32 { return uint32(v) })
		wantSpread(t, r, func(v uint64) uint64 { return v })
		wantSpread(t, r, func(v uint64) [2]uint64 { return [2]uint64{v, v * 31} })

		n := r.IntN(150)
		bitmap, count := someMarks(r, n)
		fast, want := make([]uint32, n), make([]uint32, n)
		for i, next := 0, 0; i < n; i++ {
			if fast[i] = r.Uint32(); isSet(bitmap, i) {
				next++
			}
			if next > 0 {
				want[i] = fast[next-1]
			}
		}
		plain := slices.Clone(fast)
		SpreadEnds(fast, count, bitmap)
		spreadEndsPlainly(plain, 0, count, bitmap)
		if !slices.Equal(fast, want) || !slices.Equal(plain, want) {
			t.Fatalf("ends by %x: %v and %v, not %v", bitmap, fast, plain, want)
		}
	}
}

func TestSizedValuesAreCopiedWhileTheyFit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	for range 3000 {
		var src []byte
		var starts []uint32
		for range r.IntN(40) {
			size := r.IntN([]int{3, 40, 200}[r.IntN(3)])
			starts, src = append(starts, uint32(len(src))), append(binary.LittleEndian.AppendUint32(src, uint32(size)), noise(r, size)...)
		}
		gathers := r.IntN(2) == 0
		if gathers {
			r.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
		}
		if len(src) > 0 && r.IntN(4) == 0 {
			src = src[:len(src)-1]
		}
		want := noise(r, r.IntN(5))
		guarded := append(slices.Clone(want), make([]byte, r.IntN(2*len(src)+1)+SizedSlack)...)
		data, end := guarded[:len(guarded)-SizedSlack], len(want)
		var wantEnds []int32
		for _, start := range starts {
			value := src[start:]
			if len(value) < 4 || int(binary.LittleEndian.Uint32(value)) > min(len(value)-4, len(data)-len(want)) {
				break
			}
			want = append(want, value[4:4+binary.LittleEndian.Uint32(value)]...)
			wantEnds = append(wantEnds, int32(len(want)))
		}
		ends, copied, read := make([]int32, len(starts)), 0, 0
		if gathers {
			copied = GatherSized(ends, data, end, src, starts)
		} else if copied, read = CopySized(ends, data, end, src); read != len(want)-end+4*copied {
			t.Fatalf("%d values took %d bytes of %x", copied, read, src)
		}
		if !slices.Equal(ends[:copied], wantEnds) || !bytes.HasPrefix(data, want) || slices.Max(guarded[len(data):]) != 0 {
			t.Fatalf("%x at %v: %x ending at %v", src, starts, guarded, ends[:copied])
		}
	}
}

func TestOnlyPlainTextAndEscapedQuotesAreUnescaped(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	for range 3000 {
		var in []byte
		for range r.IntN(100) {
			in = append(in, []string{"a", "12", `\"`}[r.IntN(3)]...)
		}
		plain := len(in)
		in = append(append(in, []string{`"`, `\\"`, `\n`, "\n", "é"}[r.IntN(5)]...), bytes.Repeat([]byte("z"), r.IntN(70))...)
		out := make([]byte, len(in))
		read, written := UnescapeQuotes(out, in)
		if want := bytes.ReplaceAll(in[:read], []byte(`\"`), []byte(`"`)); read > plain || !bytes.Equal(out[:written], want) {
			t.Fatalf("%q: %d bytes gave %q", in, read, out[:written])
		}
	}
}
