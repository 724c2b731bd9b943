package simd

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Key stands for a string. That of a short one is its bytes, with its size in the last, and that of a longer one a hash.
type Key [4]uint64

const (
	keyBytes = 32
	// LongestKeyed is the size of the longest string whose key no other string has.
	LongestKeyed = keyBytes - 1
	// NotFound is the index of a string that LookUp has not found.
	NotFound = math.MaxUint32
	// SlotNumber is the part of a slot that holds a position. The rest holds a tag.
	SlotNumber = 1<<20 - 1
	// slotsSought are compared by their tags, from the home slot on.
	slotsSought = 8
)

// keyShape makes a key of the bytes at which a string of some size starts.
type keyShape struct{ keep, add Key }

var (
	// The last shape gives a key that no string has.
	keyShapes = func() (shapes [keyBytes + 1]keyShape) {
		for size := range keyBytes {
			for word := range shapes[size].keep {
				shapes[size].keep[word] = 1<<(8*max(size-8*word, 0)) - 1
			}
			shapes[size].add[3] = uint64(size) << 56
		}
		shapes[keyBytes].add[3] = 0xfe << 56
		return shapes
	}()
	// These differ between processes, so no input can be made to collide.
	keySalt, longKeySeed = Key{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()
)

// Set makes it the key of a value, at whose spare capacity it may look.
func (k *Key) Set(value []byte) {
	if len(value) > LongestKeyed {
		k[0], k[1], k[2], k[3] = maphash.Bytes(longKeySeed, value), 0, 0, 0xff<<56
		return
	}
	shape, le := &keyShapes[len(value)], binary.LittleEndian
	var padded [keyBytes]byte
	whole := &padded
	if cap(value) >= keyBytes {
		whole = (*[keyBytes]byte)(value[:keyBytes])
	} else {
		copy(padded[:], value)
	}
	k[0], k[1] = le.Uint64(whole[:])&shape.keep[0], le.Uint64(whole[8:])&shape.keep[1]
	k[2], k[3] = le.Uint64(whole[16:])&shape.keep[2], le.Uint64(whole[24:])&shape.keep[3]|shape.add[3]
}

// Hash is good in all its bits only after HomeSlot.
func (k *Key) Hash() uint64 {
	term := func(word, salt uint64) uint64 {
		return uint64(uint32(word)+uint32(salt)) * uint64(uint32(word>>32)+uint32(salt>>32))
	}
	return term(k[0], keySalt[0]) + term(k[1], keySalt[1]) + term(k[2], keySalt[2]) + term(k[3], keySalt[3])
}

// HomeSlot returns the first slot to try for a hash, in a table of 2^(64-shift).
func HomeSlot(hash, multiplier uint64, shift int) int {
	return int((hash ^ hash>>32) * multiplier >> (shift & 63))
}

// SlotTag returns bits of a hash that tell most other strings in nearby slots apart.
func SlotTag(hash, multiplier uint64) uint32 { return uint32((hash^hash>>32)*multiplier) &^ SlotNumber }

// KeyTable is a hash table of strings.
type KeyTable struct {
	// Slots are a power of two, and at least eight. Each holds a position in Keys and its tag, or 0 if it is free.
	Slots []uint32
	// Keys has at least that first entry, which is unused.
	Keys       []Key
	Multiplier uint64
}

// LookUp gives each string of data its position in Keys less one. It may give NotFound
// instead, and does unless the string is short and lies in or just after its home slot.
func (t KeyTable) LookUp(indexes []uint32, data []byte, starts, ends []int32) {
	if len(t.Slots) < slotsSought || bits.OnesCount(uint(len(t.Slots))) != 1 || len(t.Keys) == 0 {
		panic("simd: a table of impossible size")
	}
	shift := bits.LeadingZeros64(uint64(len(t.Slots) - 1))
	if starts, ends = starts[:len(indexes)], ends[:len(indexes)]; !t.lookUpQuickly(indexes, data, starts, ends, shift) {
		t.lookUpPlainly(indexes, data, starts, ends, shift)
	}
}

func (t KeyTable) lookUpPlainly(indexes []uint32, data []byte, starts, ends []int32, shift int) {
	for i, start := range starts {
		if indexes[i] = NotFound; ends[i]-start > LongestKeyed || int(start)+keyBytes > len(data) {
			continue
		}
		var key Key
		key.Set(data[start:ends[i]])
		hash := key.Hash()
		near := t.Slots[min(HomeSlot(hash, t.Multiplier, shift), len(t.Slots)-slotsSought):][:slotsSought]
		at := slices.IndexFunc(near, func(slot uint32) bool { return slot&^SlotNumber == SlotTag(hash, t.Multiplier) })
		if number := near[max(at, 0)] & SlotNumber; t.Keys[number] == key {
			indexes[i] = number - 1
		}
	}
}
