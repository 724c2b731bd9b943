package simd

import (
	"math/rand/v2"
	"slices"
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

func TestDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	offsets, want := []int32{7}, []int32{}
	for count := range 70 {
		for _, compute := range []func(sizes, offsets []int32){Differences, differencesPlain} {
			got := slices.Repeat([]int32{-1}, count+1)
			if compute(got[:count], offsets); !slices.Equal(got[:count], want) || got[count] != -1 {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		want = append(want, random.Int32N(1000))
		offsets = append(offsets, offsets[count]+want[count])
	}
}
