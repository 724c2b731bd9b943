package parquetio

import (
	"encoding/binary"
	"errors"
)

// Footers and page headers are coded by hand for what the libraries cannot do, and
// not for speed: the microseconds that BenchmarkFooter shows matter to no job.
//
//   - arrow-go panics on a logical type that it does not know, even in a column that
//     is not read. Its types for page headers are internal, so they come only with
//     its own reading and writing of pages.
//   - parquet-go reads an absent null count as 0, by which skipping would lose rows,
//     and allocates a list at whatever length a damaged file claims.
//   - apache/thrift has only the wire format. It would leave all the code for the
//     fields, or else add a code generator to the build.

// The wire types of Thrift's compact protocol.
const (
	wireTrue byte = iota + 1
	wireFalse
	wireByte
	wireI16
	wireI32
	wireI64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
)

const maxThriftDepth = 32

var (
	errShortThrift = corrupt("metadata ends too soon")
	errBadThrift   = corrupt("metadata is malformed")
)

// thriftReader keeps its first error and then reads only zeros. It allocates
// nothing, whatever lengths the input claims.
type thriftReader struct {
	rest  []byte
	wire  byte // of the value to read; zero once it is read
	depth int
	err   error
}

func (r *thriftReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *thriftReader) endedEarly() bool { return errors.Is(r.err, errShortThrift) }

func (r *thriftReader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail(errShortThrift)
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *thriftReader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *thriftReader) uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	switch {
	case n == 0:
		r.fail(errShortThrift)
	case n < 0:
		r.fail(errBadThrift)
	default:
		r.rest = r.rest[n:]
	}
	return v
}

func (r *thriftReader) varint() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (r *thriftReader) expect(first, last byte) {
	if r.wire < first || r.wire > last {
		r.fail(errBadThrift)
	}
	r.wire = 0
}

func (r *thriftReader) bool() bool {
	v := r.wire == wireTrue
	r.expect(wireTrue, wireFalse)
	return v
}

func (r *thriftReader) int64() int64 {
	if r.wire == wireByte {
		r.wire = 0
		return int64(int8(r.byte()))
	}
	r.expect(wireI16, wireI64)
	return r.varint()
}

func (r *thriftReader) int32() int32 {
	v := r.int64()
	if v != int64(int32(v)) {
		r.fail(errBadThrift)
	}
	return int32(v)
}

func (r *thriftReader) int() int { return int(r.int32()) }

func (r *thriftReader) binary() []byte {
	r.expect(wireBinary, wireBinary)
	return r.take(r.uvarint())
}

// fields reads a struct, and skips each field that visit leaves unread.
func (r *thriftReader) fields(visit func(id int)) {
	r.expect(wireStruct, wireStruct)
	for id := 0; r.err == nil; {
		head := r.byte()
		if head == 0 {
			return
		}
		if id += int(head >> 4); head>>4 == 0 {
			id = int(r.varint())
		}
		if r.wire = head & 15; r.wire == 0 {
			r.fail(errBadThrift)
		}
		if visit(id); r.wire != 0 {
			r.skip()
		}
	}
}

// list calls visit to read each element.
func (r *thriftReader) list(visit func()) {
	r.expect(wireList, wireSet)
	head := r.byte()
	n := uint64(head >> 4)
	if n == 15 {
		n = r.uvarint()
	}
	for ; n > 0 && r.err == nil; n-- {
		r.startElement(head & 15)
		visit()
	}
}

// startElement allows for booleans, which take a byte only in a collection.
func (r *thriftReader) startElement(wire byte) {
	if r.wire = wire; wire == wireTrue || wire == wireFalse {
		r.wire = wireByte
	}
}

func (r *thriftReader) skip() {
	if r.depth++; r.depth > maxThriftDepth {
		r.fail(errBadThrift)
	}
	switch r.wire {
	case wireTrue, wireFalse:
	case wireByte, wireI16, wireI32, wireI64:
		r.int64()
	case wireDouble:
		r.take(8)
	case wireUUID:
		r.take(16)
	case wireBinary:
		r.binary()
	case wireList, wireSet:
		r.list(r.skip)
	case wireMap:
		r.skipMap()
	case wireStruct:
		r.fields(func(int) {})
	default:
		r.fail(errBadThrift)
	}
	r.wire = 0
	r.depth--
}

func (r *thriftReader) skipMap() {
	n := r.uvarint()
	if n == 0 {
		return
	}
	for wires := r.byte(); n > 0 && r.err == nil; n-- {
		r.startElement(wires >> 4)
		r.skip()
		r.startElement(wires & 15)
		r.skip()
	}
}

// thriftWriter appends structs whose fields come in ascending order.
type thriftWriter struct {
	out    []byte
	lastID int
}

func (w *thriftWriter) field(id int, wire byte) {
	if delta := id - w.lastID; delta <= 15 {
		w.out = append(w.out, byte(delta)<<4|wire)
	} else {
		w.out = binary.AppendVarint(append(w.out, wire), int64(id))
	}
	w.lastID = id
}

func (w *thriftWriter) bool(id int, v bool) {
	if v {
		w.field(id, wireTrue)
	} else {
		w.field(id, wireFalse)
	}
}

func (w *thriftWriter) byte(id int, v byte) {
	w.field(id, wireByte)
	w.out = append(w.out, v)
}

func (w *thriftWriter) int32(id int, v int32) {
	w.field(id, wireI32)
	w.varint(int64(v))
}

func (w *thriftWriter) int64(id int, v int64) {
	w.field(id, wireI64)
	w.varint(v)
}

func (w *thriftWriter) string(id int, v string) {
	w.field(id, wireBinary)
	w.text(v)
}

func (w *thriftWriter) varint(v int64) { w.out = binary.AppendVarint(w.out, v) }

func (w *thriftWriter) text(v string) {
	w.out = append(binary.AppendUvarint(w.out, uint64(len(v))), v...)
}

// list starts a list, whose n elements the caller appends.
func (w *thriftWriter) list(id int, wire byte, n int) {
	w.field(id, wireList)
	w.out = append(w.out, byte(min(n, 15))<<4|wire)
	if n >= 15 {
		w.out = binary.AppendUvarint(w.out, uint64(n))
	}
}

// object appends a struct that is not a field of another.
func (w *thriftWriter) object(fields func()) {
	outer := w.lastID
	w.lastID = 0
	fields()
	w.out, w.lastID = append(w.out, 0), outer
}

func (w *thriftWriter) nested(id int, fields func()) {
	w.field(id, wireStruct)
	w.object(fields)
}

// tag appends an empty struct, which is how a union names a plain choice.
func (w *thriftWriter) tag(id int) { w.nested(id, func() {}) }
