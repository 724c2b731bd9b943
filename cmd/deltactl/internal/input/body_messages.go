package input

import (
	"bytes"
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow's reader allocates and recurses by the counts in a message, unchecked, and to run out
// of memory or stack ends the process. So they are checked first. A fault is a panic, as it is in
// package flatbuffers. The slots are those of Arrow's Message.fbs and Schema.fbs.
const (
	messageKind, messageHeader, messageBodyLength, messageMetadata = 6, 8, 10, 12

	schemaKind, dictionaryKind, batchKind = 1, 2, 3

	schemaFields, schemaMetadata = 6, 8
	pairKey, pairValue           = 4, 6
	dictionaryBatch              = 6

	fieldName, fieldTypeKind, fieldType, fieldChildren, fieldMetadata = 4, 8, 10, 14, 16

	timestampKind, unionKind, timestampZone = 10, 14, 6

	batchLength, batchNodes, batchBuffers, batchVariadicCounts = 4, 6, 8, 12
)

const (
	maxArrowDepth = 64
	// partBytes is about what a field, an array or a buffer takes besides its content.
	partBytes = 256
)

// flatTable is a table of a FlatBuffer.
type flatTable struct{ flatbuffers.Table }

func (t flatTable) at(position flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t flatTable) child(slot flatbuffers.VOffsetT) flatTable {
	if t.Offset(slot) == 0 {
		panic("a message lacks a part")
	}
	return t.at(t.Pos + flatbuffers.UOffsetT(t.Offset(slot)))
}

// vector returns where the elements of a vector or a string start, and how many there are.
func (t flatTable) vector(slot flatbuffers.VOffsetT) (start, count flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(slot))
	if offset == 0 {
		return 0, 0
	}
	if t.VectorLen(offset) > len(t.Bytes) {
		panic("a list is longer than its message")
	}
	return t.Vector(offset), flatbuffers.UOffsetT(t.VectorLen(offset))
}

// checkMessages reserves what the messages of an Arrow stream describe, for a table of some columns.
func (b *body) checkMessages(columns int) {
	if bytes.HasPrefix(b.content, []byte(arrowFileMagic)) {
		panic("it is an Arrow file, and not a stream")
	}
	rest := b.content
	take := func(length int64) (taken []byte) {
		if length < 0 || length > int64(len(rest)) {
			panic("it is no Arrow stream, or is cut short")
		}
		taken, rest = rest[:length:length], rest[length:]
		return taken
	}
	for len(rest) > 0 {
		rest = bytes.TrimPrefix(rest, []byte(arrowStreamMagic))
		length := int64(binary.LittleEndian.Uint32(take(4)))
		if length == 0 {
			return
		}
		message := flatTable{flatbuffers.Table{Bytes: take(length)}}.at(0)
		take(message.GetInt64Slot(messageBodyLength, 0))
		b.checkMetadata(message, messageMetadata)
		switch header := message.child(messageHeader); message.GetByteSlot(messageKind, 0) {
		case schemaKind:
			b.checkMetadata(header, schemaMetadata)
			b.checkFields(header, schemaFields, 0)
		case dictionaryKind:
			b.checkBatch(header.child(dictionaryBatch), 0)
		case batchKind:
			b.checkBatch(header, columns)
		default:
			panic("a message is no schema, dictionary or batch")
		}
	}
}

func (b *body) chargeText(t flatTable, slot flatbuffers.VOffsetT) {
	_, length := t.vector(slot)
	b.charge(int64(length)+partBytes, 1)
}

func (b *body) checkMetadata(t flatTable, slot flatbuffers.VOffsetT) {
	start, count := t.vector(slot)
	for i := range count {
		b.chargeText(t.at(start+4*i), pairKey)
		b.chargeText(t.at(start+4*i), pairValue)
	}
}

func (b *body) checkFields(t flatTable, slot flatbuffers.VOffsetT, depth int) {
	if depth > maxArrowDepth {
		panic("its types are nested too deeply")
	}
	start, count := t.vector(slot)
	for i := range count {
		field := t.at(start + 4*i)
		switch field.GetByteSlot(fieldTypeKind, 0) {
		case timestampKind:
			b.chargeText(field.child(fieldType), timestampZone)
		case unionKind:
			panic("a column is a union, which no table can hold")
		}
		b.chargeText(field, fieldName)
		b.checkMetadata(field, fieldMetadata)
		b.checkFields(field, fieldChildren, depth+1)
	}
}

func (b *body) checkBatch(batch flatTable, columns int) {
	b.charge(batch.GetInt64Slot(batchLength, 0), cellBytes*int64(columns))
	start, count := batch.vector(batchNodes)
	for i := range count {
		b.charge(batch.GetInt64(start+16*i), 1)
	}
	_, buffers := batch.vector(batchBuffers)
	b.charge(int64(count)+int64(buffers), partBytes)
	start, count = batch.vector(batchVariadicCounts)
	for i := range count {
		b.charge(batch.GetInt64(start+8*i), partBytes)
	}
}
