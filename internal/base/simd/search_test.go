package simd

import (
	"math/rand/v2"
	"testing"
)

func TestMarkProbes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	letter := func() byte { return "a\x00\xff"[random.IntN(3)] }
	for range 2000 {
		text := make([]byte, random.IntN(400))
		for i := range text {
			text[i] = letter()
		}
		var probes [3]Probe
		reach := 0
		for i := range probes {
			probes[i] = Probe{random.IntN(1 + random.IntN(90)), letter()}
			reach = max(reach, probes[i].Distance)
		}
		answers := func(i int) bool {
			for _, p := range probes {
				if i+p.Distance >= len(text) || text[i+p.Distance] != p.Byte {
					return false
				}
			}
			return true
		}
		checkMarks(t, len(text), answers, func(marks []uint64) { MarkProbes(marks, text, probes) })
		checkMarks(t, len(text), answers, func(marks []uint64) { markProbesPlain(marks, text, probes, reach) })
	}
}
