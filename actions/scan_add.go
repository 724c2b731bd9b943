package actions

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/delta/delta/internal/base/simd"
)

// addScanner reads add actions as writers commonly spell them. It gives up on
// anything else, valid or not, and the JSON library then has the last word.
//
// It is written by hand because it saves a fifth of the CPU time of the job
// replay-json. BenchmarkAddScanner compares it with the library.
type addScanner struct {
	rest   []byte
	gaveUp bool
	// unescaped is scratch memory.
	unescaped []byte
}

// scan returns the action on a line, or nil if it gives up.
func (s *addScanner) scan(line []byte) *Add {
	var isAdd bool
	if s.rest, isAdd = bytes.CutPrefix(line, []byte(`{"add":{`)); !isAdd {
		return nil
	}
	s.gaveUp = false
	add := new(Add)
	for more := true; more && !s.gaveUp; more = s.accept(",") {
		s.field(add)
	}
	if s.gaveUp || string(s.rest) != "}}" || add.Path == "" {
		return nil
	}
	return add
}

func (s *addScanner) field(add *Add) {
	switch string(s.key()) {
	case "path":
		add.Path = string(s.text())
	case "partitionValues":
		add.PartitionValues = s.textMap(add.PartitionValues)
	case "size":
		add.Size = s.count()
	case "modificationTime":
		add.ModificationTime = s.count()
	case "dataChange":
		add.DataChange = s.accept("true")
		s.require(add.DataChange || s.accept("false"))
	case "stats":
		add.Stats = string(s.text())
	case "tags":
		add.Tags = s.textMap(add.Tags)
	case "baseRowId":
		add.BaseRowID = s.optionalCount()
	case "defaultRowCommitVersion":
		add.DefaultRowCommitVersion = s.optionalCount()
	case "clusteringProvider":
		if s.require(add.ClusteringProvider == ""); !s.accept("null") {
			add.ClusteringProvider = string(s.text())
		}
	case "deletionVector":
		s.require(s.accept("null"))
	default:
		s.require(false)
	}
}

func (s *addScanner) require(condition bool) { s.gaveUp = s.gaveUp || !condition }

func (s *addScanner) accept(token string) bool {
	if len(s.rest) < len(token) || string(s.rest[:len(token)]) != token {
		return false
	}
	s.rest = s.rest[len(token):]
	return true
}

func (s *addScanner) key() []byte {
	key := s.text()
	s.require(s.accept(":"))
	return key
}

// count reads a whole number that is not negative and cannot overflow.
func (s *addScanner) count() (n int64) {
	const safeDigits = 18
	digits := 0
	for ; digits < len(s.rest) && s.rest[digits]-'0' <= 9; digits++ {
		n = 10*n + int64(s.rest[digits]-'0')
	}
	s.require(digits == 1 || digits > 1 && digits <= safeDigits && s.rest[0] != '0')
	s.rest = s.rest[digits:]
	return n
}

func (s *addScanner) optionalCount() *int64 {
	if s.accept("null") {
		return nil
	}
	return new(s.count())
}

// textMap reads an object of strings, unless its key has been seen with one before.
func (s *addScanner) textMap(earlier map[string]string) map[string]string {
	if s.require(earlier == nil); s.accept("null") {
		return nil
	}
	texts := map[string]string{}
	if s.accept("{}") {
		return texts
	}
	s.require(s.accept("{"))
	for more := true; more && !s.gaveUp; more = s.accept(",") {
		key, value := string(s.key()), ""
		if !s.accept("null") {
			value = string(s.text())
		}
		texts[key] = value
	}
	s.require(s.accept("}"))
	return texts
}

const ones, tops = 0x0101010101010101, 0x8080808080808080

// text reads a string whose only escapes are of quotes and backslashes. The
// result is valid until the next call.
func (s *addScanner) text() []byte {
	s.require(s.accept(`"`))
	if len(s.unescaped) < len(s.rest) {
		s.unescaped = make([]byte, 2*len(s.rest))
	}
	in, out := s.rest, s.unescaped
	var seen uint64
	for read, written := simd.UnescapeQuotes(out, in); read < len(in); {
		took, gave, bits := unescapeWords(out[written:], in[read:])
		read, written, seen = read+took, written+gave, seen|bits
		for end := min(read+8, len(in)); read < end; read, written = read+1, written+1 {
			c := in[read]
			switch {
			case c == '"':
				s.require(seen&tops == 0 || utf8.Valid(out[:written]))
				s.rest = in[read+1:]
				return out[:written]
			case c == '\\' && read+1 < len(in) && (in[read+1] == '"' || in[read+1] == '\\'):
				read++
			case c == '\\' || c < ' ':
				s.gaveUp = true
				return nil
			}
			out[written], seen = in[read], seen|uint64(c)
		}
	}
	s.gaveUp = true
	return nil
}

// unescapeWords copies eight bytes at a time, for as long as they hold nothing
// special but escaped quotes, which statistics are full of. Seen has every bit
// that some word had.
func unescapeWords(out, in []byte) (read, written int, seen uint64) {
	// pending marks a quote that the previous word's last byte calls for.
	var pending uint64
	for ; read+8 <= len(in); read += 8 {
		word := binary.LittleEndian.Uint64(in[read : read+8 : read+8])
		slashes := zeroBytes(word ^ '\\'*ones)
		if zeroBytes(word^'"'*ones) != slashes<<8|pending || (word-' '*ones)&^word&tops != 0 {
			break
		}
		pending, seen = slashes>>56, seen|word
		to := out[written : written+8 : written+8]
		for written += 8; slashes != 0; written-- {
			word, slashes = dropLowest(word, slashes)
		}
		binary.LittleEndian.PutUint64(to, word)
	}
	return read - int(pending>>7), written, seen
}

// zeroBytes sets the top bit of each byte that is zero, and clears all else.
func zeroBytes(word uint64) uint64 { return ^(word&^tops + 0x7f*ones | word) & tops }

// dropLowest removes the lowest marked byte from a word and its marks.
func dropLowest(word, marks uint64) (uint64, uint64) {
	below := (marks&-marks)>>7 - 1
	return word&below | word>>8&^below, marks & (marks - 1) >> 8
}
