// Package dv reads and writes deletion vectors: the positions, counted from the
// start of a data file, of the rows that are no longer in the table.
package dv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

const (
	// portableMagic starts the format that the protocol defines, little-endian.
	portableMagic = 1681511377
	// nativeMagic starts Spark's older format, which the protocol's inline example is in.
	nativeMagic = 1681511376
	// minBucketBytes is the size of a key and an empty bitmap.
	minBucketBytes = 12
)

var errCutShort = errors.New("the bitmap is cut short")

// Encode returns positions in the RoaringBitmapArray format.
func Encode(positions *roaring64.Bitmap) ([]byte, error) {
	compact := positions.Clone()
	compact.RunOptimize()
	out := bytes.NewBuffer(binary.LittleEndian.AppendUint32(nil, portableMagic))
	_, err := compact.WriteTo(out)
	return out.Bytes(), err
}

// Decode reads the RoaringBitmapArray format.
func Decode(data []byte) (positions *roaring64.Bitmap, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			positions, err = nil, fmt.Errorf("malformed bitmap: %v", cause)
		}
	}()
	if len(data) < 8 {
		return nil, errCutShort
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if order.Uint32(data) == nativeMagic {
			if data, err = nativeToPortable(data[4:], order); err != nil {
				return nil, err
			}
			return decodePortable(data)
		}
	}
	if magic := binary.LittleEndian.Uint32(data); magic != portableMagic {
		return nil, fmt.Errorf("the bitmap has the unknown magic number %d", magic)
	}
	return decodePortable(data[4:])
}

// decodePortable checks each bucket before the library sees the whole, and
// leaves out the empty ones that writers emit and the library does not expect.
func decodePortable(data []byte) (*roaring64.Bitmap, error) {
	if len(data) < 8 {
		return nil, errCutShort
	}
	count, data := binary.LittleEndian.Uint64(data), data[8:]
	filled, kept := make([]byte, 8, 8+len(data)), uint64(0)
	lastKey := int64(-1)
	for range count {
		if len(data) < minBucketBytes {
			return nil, errCutShort
		}
		key := int64(int32(binary.LittleEndian.Uint32(data)))
		if key <= lastKey {
			return nil, errors.New("malformed bitmap: its keys do not rise")
		}
		bucket := roaring.New()
		size, err := bucket.ReadFrom(bytes.NewReader(data[4:]))
		if err == nil {
			err = validate(data[4:])
		}
		if err != nil {
			return nil, fmt.Errorf("malformed bitmap: %w", err)
		}
		if !bucket.IsEmpty() {
			filled, kept = append(filled, data[:4+size]...), kept+1
		}
		lastKey, data = key, data[4+size:]
	}
	binary.LittleEndian.PutUint64(filled, kept)
	positions := roaring64.New()
	if _, err := positions.ReadFrom(bytes.NewReader(filled)); err != nil {
		return nil, fmt.Errorf("malformed bitmap: %w", err)
	}
	return positions, nil
}

// nativeToPortable rewrites a count and sized bitmaps, whose keys are their positions.
func nativeToPortable(data []byte, order binary.ByteOrder) ([]byte, error) {
	count, data := order.Uint32(data), data[4:]
	out := binary.LittleEndian.AppendUint64(nil, uint64(count))
	for key := range count {
		if len(data) < 4 || uint64(order.Uint32(data)) > uint64(len(data)-4) {
			return nil, errCutShort
		}
		end := 4 + int(order.Uint32(data))
		out = append(binary.LittleEndian.AppendUint32(out, key), data[4:end]...)
		data = data[end:]
	}
	return out, nil
}
