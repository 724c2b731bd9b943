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
		return nil, errors.New("the bitmap is cut short")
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

func decodePortable(data []byte) (*roaring64.Bitmap, error) {
	// The library allocates by this count without looking at it.
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)/minBucketBytes) {
		return nil, errors.New("the bitmap is cut short")
	}
	positions := roaring64.New()
	if _, err := positions.ReadFrom(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("malformed bitmap: %w", err)
	}
	return validated(positions, data[8:], binary.LittleEndian.Uint64(data))
}

// validated checks each bucket on its own, since writers emit empty buckets,
// which the library's check of the whole would refuse.
func validated(positions *roaring64.Bitmap, buckets []byte, count uint64) (*roaring64.Bitmap, error) {
	lastKey := int64(-1)
	for range count {
		key := int64(int32(binary.LittleEndian.Uint32(buckets)))
		bucket := roaring.New()
		size, err := bucket.FromBuffer(buckets[4:])
		if err == nil && key <= lastKey {
			err = errors.New("its keys do not rise")
		}
		if err == nil {
			err = checkOrder(bucket)
		}
		if err != nil {
			return nil, fmt.Errorf("malformed bitmap: %w", err)
		}
		lastKey, buckets = key, buckets[4+size:]
	}
	return positions, nil
}

// checkOrder refuses a bitmap that would answer lookups wrongly. It lets pass
// one that is merely stored in a larger form than it needs.
func checkOrder(bucket *roaring.Bitmap) error {
	if err := bucket.Validate(); err != nil && !errors.Is(err, roaring.ErrRunIntervalSize) {
		return err
	}
	return nil
}

// nativeToPortable rewrites a count and sized bitmaps, whose keys are their positions.
func nativeToPortable(data []byte, order binary.ByteOrder) ([]byte, error) {
	count, data := order.Uint32(data), data[4:]
	out := binary.LittleEndian.AppendUint64(nil, uint64(count))
	for key := range count {
		if len(data) < 4 || uint64(order.Uint32(data)) > uint64(len(data)-4) {
			return nil, errors.New("the bitmap is cut short")
		}
		end := 4 + int(order.Uint32(data))
		out = append(binary.LittleEndian.AppendUint32(out, key), data[4:end]...)
		data = data[end:]
	}
	return out, nil
}
