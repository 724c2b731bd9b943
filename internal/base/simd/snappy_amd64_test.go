//go:build !purego

package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
)

// randomSnappy draws elements of every form, also those that no compressor would choose.
func randomSnappy(r *rand.Rand) (block, content []byte) {
	for range r.IntN(120) {
		if len(content) == 0 || r.IntN(3) == 0 {
			literal := noise(r, 1+r.IntN([]int{4, 70, 256, 3000}[r.IntN(4)*r.IntN(2)]))
			if extra := max(r.IntN(8)-3, 0); extra == 0 && len(literal) <= 60 {
				block = append(block, byte(len(literal)-1)<<2)
			} else {
				extra = max(extra, 1+min((len(literal)-1)>>8, 1))
				block = binary.LittleEndian.AppendUint32(append(block, byte(59+extra)<<2), uint32(len(literal)-1))[:len(block)+1+extra]
			}
			block, content = append(block, literal...), append(content, literal...)
			continue
		}
		offset, length := 1+r.IntN(min(len(content), []int{8, 40, 65535}[r.IntN(3)])), 1+r.IntN([]int{11, 64}[r.IntN(2)])
		switch {
		case offset < 2048 && length >= 4 && length < 12 && r.IntN(4) > 0:
			block = append(block, byte(offset>>8<<5|(length-4)<<2|snappyShortCopy), byte(offset))
		case r.IntN(10) > 0:
			block = binary.LittleEndian.AppendUint16(append(block, byte(length-1)<<2|snappyCopy), uint16(offset))
		default:
			block = binary.LittleEndian.AppendUint32(append(block, byte(length-1)<<2|snappyFarCopy), uint32(offset))
		}
		for range length {
			content = append(content, content[len(content)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(content))), block...), content
}

// wantAsLibrary lets the library take more, as it knows an extension of the format.
func wantAsLibrary(t *testing.T, block []byte, size int) (decoded bool) {
	const guard = 128
	memory := make([]byte, size+2*guard)
	dst := memory[guard : guard+size]
	decoded = DecodeSnappy(dst, block)
	if slices.Max(memory[:guard]) != 0 || slices.Max(memory[guard+size:]) != 0 {
		t.Fatalf("%x was decoded outside its buffer", block)
	}
	if decoded {
		if want, err := s2.Decode(nil, block); err != nil || !bytes.Equal(dst, want) {
			t.Fatalf("%x gave %x, not %x (%v)", block, dst, want, err)
		}
	}
	return decoded
}

func TestSnappyDecodesAsTheLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	for range 4000 {
		block, content := randomSnappy(r)
		if wantAsLibrary(t, block, len(content)) != accelerated {
			t.Fatalf("%x was refused", block)
		}
		if len(content) > 0 && wantAsLibrary(t, block[:r.IntN(len(block))], len(content)) {
			t.Fatalf("a part of %x was taken", block)
		}
		block[r.IntN(len(block))] = byte(r.Uint32())
		wantAsLibrary(t, block, len(content))
	}
}

func FuzzSnappy(f *testing.F) {
	block, _ := randomSnappy(rand.New(rand.NewPCG(2, 2)))
	f.Add(block)
	f.Fuzz(func(t *testing.T, block []byte) {
		size, _ := binary.Uvarint(block)
		wantAsLibrary(t, block, int(min(size, 1<<20)))
	})
}

// BenchmarkSnappy is why the library does not do this job.
func BenchmarkSnappy(b *testing.B) {
	r := rand.New(rand.NewPCG(2, 3))
	words := make([][]byte, 2000)
	for i := range words {
		words[i] = append(noise(r, 2+r.IntN(8)), ' ')
	}
	skewed := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
	kinds := []struct {
		name string
		add  func([]byte) []byte
	}{
		{"ids", func(page []byte) []byte { return binary.LittleEndian.AppendUint64(page, uint64(len(page)/8+1e6)) }},
		{"times", func(page []byte) []byte {
			return binary.LittleEndian.AppendUint64(page, 17e14+uint64(len(page))*5e4+r.Uint64N(4e5))
		}},
		{"keys", func(page []byte) []byte { return binary.LittleEndian.AppendUint64(page, r.Uint64N(1e6)) }},
		{"prose", func(page []byte) []byte { return append(page, words[skewed.Uint64()]...) }},
	}
	for _, kind := range kinds {
		var page []byte
		for len(page) < 1<<20 {
			page = kind.add(page)
		}
		block := s2.EncodeSnappy(nil, page)
		b.Run(kind.name+"/ours", func(b *testing.B) {
			for b.SetBytes(int64(len(page))); b.Loop(); {
				DecodeSnappy(page, block)
			}
		})
		b.Run(kind.name+"/library", func(b *testing.B) {
			for b.SetBytes(int64(len(page))); b.Loop(); {
				_, _ = s2.Decode(page, block)
			}
		})
	}
}
