package keys

import (
	"bytes"
	"hash/maphash"
)

var textSeed = maphash.MakeSeed()

// texts numbers distinct strings.
type texts struct {
	content []byte
	// ends has where each text ends in content.
	ends  []int
	slots slots
}

func (t *texts) bytes() int64 { return int64(cap(t.content) + 8*cap(t.ends) + 8*len(t.slots.all)) }

// touch reads the first slot of a hash, which brings that into the cache.
func (t *texts) touch(hash uint64) uint64 {
	if t.slots.all == nil {
		return 0
	}
	return t.slots.all[hash>>t.slots.shift]
}

// number returns -1 for a text that is not there, unless it is to be inserted.
func (t *texts) number(text []byte, hash uint64, inserting bool) int32 {
	if inserting {
		t.slots.reserve(len(t.ends) + 1)
	} else if len(t.ends) == 0 {
		return -1
	}
	all := t.slots.all
	at := hash >> t.slots.shift
	for ; all[at] != 0; at = (at + 1) & uint64(len(all)-1) {
		if number := int32(all[at]) - 1; all[at]>>32 == hash>>32 && bytes.Equal(t.text(number), text) {
			return number
		}
	}
	if !inserting {
		return -1
	}
	t.content = append(Doubled(t.content, len(text)), text...)
	t.ends = append(Doubled(t.ends, 1), len(t.content))
	all[at] = hash>>32<<32 | uint64(len(t.ends))
	return int32(len(t.ends) - 1)
}

func (t *texts) text(number int32) []byte {
	if number == 0 {
		return t.content[:t.ends[0]]
	}
	return t.content[t.ends[number-1]:t.ends[number]]
}
