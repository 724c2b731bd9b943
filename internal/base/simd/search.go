package simd

import "bytes"

// Probe asks for a byte at a distance from a position.
type Probe struct {
	Distance int
	Byte     byte
}

// MarkProbes sets bit i%64 of marks[i/64] exactly where text answers all the probes at
// position i. It overwrites (len(text)+63)/64 words. The rarest byte should come first.
func MarkProbes(marks []uint64, text []byte, probes [3]Probe) {
	reach := max(probes[0].Distance, probes[1].Distance, probes[2].Distance)
	words := markProbeWords(marks, text, probes, reach)
	markProbesPlain(marks[words:], text[64*words:], probes, reach)
}

func markProbesPlain(marks []uint64, text []byte, probes [3]Probe, reach int) {
	clear(marks[:(len(text)+63)/64])
	first, second, third := probes[0], probes[1], probes[2]
	for i, end := 0, len(text)-reach; i < end; i++ {
		skipped := bytes.IndexByte(text[i+first.Distance:end+first.Distance], first.Byte)
		if skipped < 0 {
			return
		}
		if i += skipped; text[i+second.Distance] == second.Byte && text[i+third.Distance] == third.Byte {
			marks[i/64] |= 1 << (i % 64)
		}
	}
}

// Differences sets each of sizes to the distance from its offset to the next.
func Differences(sizes, offsets []int32) {
	done := wholeDifferences(sizes, offsets)
	differencesPlain(sizes[done:], offsets[done:])
}

func differencesPlain(sizes, offsets []int32) {
	for i := range sizes {
		sizes[i] = offsets[i+1] - offsets[i]
	}
}
