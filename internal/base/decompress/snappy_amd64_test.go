//go:build !purego

package decompress

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/delta/delta/internal/base/simd"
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

func TestEveryFormOfSnappyElementDecodes(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	for range 4000 {
		block, content := randomSnappy(r)
		if snappyFormat.decodes(t, block, len(content)) != simd.Accelerated() {
			t.Fatalf("%x was refused", block)
		}
		if len(content) > 0 && snappyFormat.decodes(t, block[:r.IntN(len(block))], len(content)) {
			t.Fatalf("a part of %x was taken", block)
		}
		block[r.IntN(len(block))] = byte(r.Uint32())
		snappyFormat.decodes(t, block, len(content))
	}
}
