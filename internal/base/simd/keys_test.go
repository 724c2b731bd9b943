package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeysAreFoundAsByThePlainLoop(t *testing.T) {
	const count, shift = 300, 64 - 9
	random := rand.New(rand.NewPCG(5, 6))
	for round := range 200 {
		offsets := make([]int32, count+1)
		for i := range count {
			offsets[i+1] = offsets[i] + random.Int32N(1+int32(round%40))
		}
		data := make([]byte, offsets[count])
		for i := range data {
			data[i] = byte(random.IntN(2))
		}
		table := KeyTable{Slots: make([]uint32, 1<<(64-shift)), Keys: make([]Key, 1), Multiplier: random.Uint64() | 1}
		for i := range count / 2 {
			var key Key
			key.Set(data[offsets[i]:offsets[i+1]])
			at := (HomeSlot(key.Hash(), table.Multiplier, shift) + random.IntN(10)) % len(table.Slots)
			table.Slots[at], table.Keys = SlotTag(key.Hash(), table.Multiplier)|uint32(i+1), append(table.Keys, key)
		}
		got, want := make([]uint32, count), make([]uint32, count)
		table.LookUp(got, data, offsets, offsets[1:])
		if table.lookUpPlainly(want, data, offsets[:count], offsets[1:], shift); !slices.Equal(got, want) {
			t.Fatalf("round %d: got %d, want %d", round, got, want)
		}
		for i, index := range got {
			if index != NotFound && !slices.Equal(data[offsets[i]:offsets[i+1]], data[offsets[index]:offsets[index+1]]) {
				t.Fatalf("round %d: string %d is taken for string %d", round, i, index)
			}
		}
		if round%40 > 20 && slices.Min(got) == NotFound {
			t.Fatalf("round %d: nothing is found", round)
		}
	}
}
