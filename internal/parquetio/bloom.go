package parquetio

import (
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const (
	bloomBlockBytes = 32
	// bloomBitsPerValue keeps false positives to about one in a hundred.
	bloomBitsPerValue = 11
	maxBloomBytes     = 128 << 20
)

// The salts of Parquet's split-block filter.
var bloomSalts = [8]uint32{
	0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
}

// bloomBlock returns where the block of a hash starts in a filter.
func bloomBlock(hash uint64, filterSize int) int {
	return int(hash>>32*uint64(filterSize/bloomBlockBytes)>>32) * bloomBlockBytes
}

// bloomBit returns the bit that a hash sets in one word of its block.
func bloomBit(hash uint64, word int) uint32 { return 1 << (uint32(hash) * bloomSalts[word] >> 27) }

func appendHashes(hashes []uint64, plain []byte, width int) []uint64 {
	for len(plain) > 0 {
		var value []byte
		value, plain = nextPlain(plain, width)
		hashes = append(hashes, xxhash.Sum64(value))
	}
	return hashes
}

// encodeBloom returns a filter, after its header, sized for the distinct hashes.
func encodeBloom(hashes []uint64) []byte {
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	size := min(max(1<<bits.Len(uint(len(hashes)*bloomBitsPerValue/8)), bloomBlockBytes), maxBloomBytes)
	out, filter := newBloom(size)
	for _, hash := range hashes {
		block := filter[bloomBlock(hash, size):]
		for word := range bloomSalts {
			le.PutUint32(block[4*word:], le.Uint32(block[4*word:])|bloomBit(hash, word))
		}
	}
	return out
}

// newBloom returns an empty filter, and the same after its header.
func newBloom(size int) (stored, filter []byte) {
	w := thriftWriter{}
	w.object(func() {
		w.int32(1, int32(size))
		for id := 2; id <= 4; id++ { // split blocks, xxHash, uncompressed
			w.nested(id, func() { w.tag(1) })
		}
	})
	stored = append(w.out, make([]byte, size)...)
	return stored, stored[len(w.out):]
}

func bloomHas(filter []byte, hash uint64) bool {
	block := filter[bloomBlock(hash, len(filter)):]
	for word := range bloomSalts {
		if le.Uint32(block[4*word:])&bloomBit(hash, word) == 0 {
			return false
		}
	}
	return true
}
