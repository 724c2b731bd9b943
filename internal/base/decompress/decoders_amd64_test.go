//go:build !purego

package decompress

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/delta/delta/internal/base/simd"
)

type format struct {
	name     string
	ours     func(dst, src []byte) bool
	compress func(content []byte, effort int) []byte
	library  func(dst, src []byte) ([]byte, error)
}

var (
	zstdReader, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<24))
	zstdWriters   = map[int]*zstd.Encoder{}
	gzipReader    gzip.Reader
)

var snappyFormat = format{"snappy", Snappy, func(content []byte, _ int) []byte { return s2.EncodeSnappy(nil, content) }, s2.Decode}

var formats = []format{
	snappyFormat,
	{"gzip", Gzip, func(content []byte, effort int) []byte {
		var out bytes.Buffer
		w, _ := gzip.NewWriterLevel(&out, []int{1, 6, 9, gzip.HuffmanOnly}[effort])
		_, _ = w.Write(content)
		_ = w.Close()
		return out.Bytes()
	}, func(dst, src []byte) ([]byte, error) {
		if err := gzipReader.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		out := bytes.NewBuffer(dst[:0])
		_, err := out.ReadFrom(io.LimitReader(&gzipReader, 1<<24))
		return out.Bytes(), err
	}},
	{"zstd", Zstd, func(content []byte, effort int) []byte {
		if zstdWriters[effort] == nil {
			zstdWriters[effort], _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevel(effort%3+1)), zstd.WithEncoderCRC(effort == 3),
				zstd.WithZeroFrames(true), zstd.WithSingleSegment(effort == 1), zstd.WithEncoderConcurrency(1))
		}
		return zstdWriters[effort].EncodeAll(content, nil)
	}, func(dst, src []byte) ([]byte, error) { return zstdReader.DecodeAll(src, dst[:0]) }},
}

func noise(r *rand.Rand, n int) []byte {
	out := make([]byte, n)
	for i := range out {
		out[i] = byte(r.Uint32())
	}
	return out
}

// contentKind adds to a page as a kind of column would.
type contentKind struct {
	name string
	add  func(page []byte) []byte
}

func contentKinds(r *rand.Rand) []contentKind {
	words := make([][]byte, 2000)
	for i := range words {
		words[i] = []byte{' '}
		for range 2 + r.IntN(8) {
			words[i] = append(words[i], 'a'+byte(r.IntN(26)))
		}
	}
	skewed := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
	return []contentKind{
		{"ids", func(page []byte) []byte { return binary.LittleEndian.AppendUint64(page, uint64(len(page)/8+1e6)) }},
		{"keys", func(page []byte) []byte { return binary.LittleEndian.AppendUint64(page, r.Uint64N(1e6)) }},
		{"prose", func(page []byte) []byte { return append(page, words[skewed.Uint64()]...) }},
		{"runs", func(page []byte) []byte { return append(page, bytes.Repeat(noise(r, 1+r.IntN(40)), r.IntN(60))...) }},
		{"skewed", func(page []byte) []byte { return append(page, byte(r.ExpFloat64()*r.ExpFloat64()*3)) }},
		{"echoes", func(page []byte) []byte {
			from := r.IntN(len(page) + 1)
			return append(append(page, page[from:min(len(page), from+1<<r.IntN(17))]...), noise(r, 1<<r.IntN(15)-1)...)
		}},
		{"zeros", func(page []byte) []byte { return append(page, make([]byte, 1000)...) }},
	}
}

// decodes lets the library take more, as it knows rare forms and extensions.
func (f format) decodes(t *testing.T, block []byte, size int) (decoded bool) {
	const guard = 128
	memory := make([]byte, size+Slack+2*guard)
	dst := memory[guard : guard+size : guard+size+Slack]
	decoded = f.ours(dst, block)
	if slices.Max(memory[:guard]) != 0 || slices.Max(memory[guard+size+Slack:]) != 0 {
		t.Fatalf("%s: %.99x was decoded outside its buffer", f.name, block)
	}
	if decoded {
		// A stated window that is too small or large does no harm to a decoder that has the whole content.
		if want, err := f.library(nil, block); err == nil && !bytes.Equal(dst, want) || err != nil && f.name != "zstd" {
			t.Fatalf("%s: %.99x gave %.99x, not %.99x (%v)", f.name, block, dst, want, err)
		}
	}
	return decoded
}

func TestBlocksDecodeAsInTheLibraries(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	kinds := contentKinds(r)
	for round := range 400 {
		var content []byte
		for range r.IntN(4) {
			kind := kinds[r.IntN(len(kinds))]
			for size := len(content) + 1<<r.IntN(13+round%10/9*6); len(content) < size; {
				content = kind.add(content)
			}
		}
		for _, f := range formats {
			block := f.compress(content, r.IntN(4))
			dst := make([]byte, len(content), len(content)+Slack)
			if f.ours(dst, block) != simd.Accelerated() || simd.Accelerated() && !bytes.Equal(dst, content) {
				t.Fatalf("%s, round %d: %d bytes were not decoded", f.name, round, len(content))
			}
			if f.decodes(t, block, len(content)+1) || f.decodes(t, block[:r.IntN(len(block))], len(content)) {
				t.Fatalf("%s, round %d: the wrong size was taken", f.name, round)
			}
			for range 8 {
				at, flip := r.IntN(min(len(block), 16<<r.IntN(16))), byte(1)<<r.IntN(8)
				block[at] ^= flip
				f.decodes(t, block, len(content))
				block[at] ^= flip
			}
		}
	}
}

func FuzzDecoders(f *testing.F) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, kind := range contentKinds(r) {
		var content []byte
		for len(content) < 2000 {
			content = kind.add(content)
		}
		for _, format := range formats {
			f.Add(format.compress(content[:2000], 0), uint16(2000))
		}
	}
	f.Fuzz(func(t *testing.T, block []byte, size uint16) {
		for _, format := range formats {
			format.decodes(t, block, int(size))
		}
	})
}

// BenchmarkDecoders is why the libraries do not do this job.
func BenchmarkDecoders(b *testing.B) {
	for _, kind := range contentKinds(rand.New(rand.NewPCG(2, 3)))[:3] {
		page := make([]byte, 0, 2<<20)
		for len(page) < 1<<20 {
			page = kind.add(page)
		}
		for _, f := range formats {
			block := f.compress(page, 1)
			for name, decode := range map[string]func(){"ours": func() { f.ours(page, block) }, "library": func() { _, _ = f.library(page, block) }} {
				b.Run(fmt.Sprint(f.name, "/", kind.name, "/", name), func(b *testing.B) {
					for b.SetBytes(int64(len(page))); b.Loop(); {
						decode()
					}
				})
			}
		}
	}
}
