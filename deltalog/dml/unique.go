package dml

import (
	"slices"

	"github.com/delta/delta/internal/values"
)

// checkUniqueKeys keeps 16 bytes for each source row, and compares only the keys whose hashes repeat.
func (m *merge) checkUniqueKeys() error {
	hashes := make([]uint64, 0, m.source.rows)
	err := m.eachKey(func(hash uint64, _ keyRows, _ int) error {
		hashes = append(hashes, hash)
		return nil
	})
	repeated := repeatedHashes(hashes)
	if err != nil || len(repeated) == 0 {
		return err
	}
	seen := map[string]bool{}
	var key []byte
	return m.eachKey(func(hash uint64, keys keyRows, row int) error {
		if !repeated[hash] {
			return nil
		}
		if key = keys.encode(key, row); !seen[string(key)] {
			seen[string(key)] = true
			return nil
		}
		if err := m.checkNullKey(keys, row); err != nil {
			return err
		}
		return ambiguous(keys, row)
	})
}

// repeatedHashes sorts only the hashes that share a bit of a sieve with another.
func repeatedHashes(hashes []uint64) map[uint64]bool {
	once, twice := make([]uint64, len(hashes)/2+1), make([]uint64, len(hashes)/2+1)
	place := func(hash uint64) (word, bit uint64) {
		return hash >> 32 * uint64(len(once)) >> 32, 1 << (hash >> 26 & 63)
	}
	for _, hash := range hashes {
		word, bit := place(hash)
		once[word], twice[word] = once[word]|bit, twice[word]|once[word]&bit
	}
	hashes = slices.DeleteFunc(hashes, func(hash uint64) bool {
		word, bit := place(hash)
		return twice[word]&bit == 0
	})
	slices.Sort(hashes)
	repeated := map[uint64]bool{}
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			repeated[hashes[i]] = true
		}
	}
	return repeated
}

// eachKey visits the source's keys that can match.
func (m *merge) eachKey(visit func(hash uint64, keys keyRows, row int) error) error {
	for b, err := range m.source.blocks(m.join.sourceColumns()...) {
		var keys keyRows
		if err == nil {
			keys, err = m.join.evaluate(true, b.Columns, b.Len)
		}
		if err != nil {
			return err
		}
		hashes, allMatch := make([]uint64, b.Len), keys.allCanMatch()
		values.HashRows(hashes, keys.hashable(), 0)
		for row := 0; row < b.Len && err == nil; row++ {
			if allMatch || keys.canMatch(row) {
				err = visit(hashes[row], keys, row)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
