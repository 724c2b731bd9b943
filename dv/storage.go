package dv

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

const (
	fileVersion = 1
	// encodedIDLength is the length of a UUID in Z85.
	encodedIDLength = 20
)

// Path returns the file that holds a vector, spelt like the path of an add
// action, or "" if the vector is inline.
func Path(vector *actions.DeletionVector) (string, error) {
	switch text := vector.PathOrInlineDV; vector.StorageType {
	case "i":
		return "", nil
	case "p":
		if text == "" {
			return "", errors.New("its path is empty")
		}
		return text, nil
	case "u":
		split := max(len(text)-encodedIDLength, 0)
		id, err := decodeZ85(text[split:])
		if err != nil || len(id) != len(uuid.UUID{}) {
			return "", fmt.Errorf("%q does not end in an encoded UUID", text)
		}
		return storeio.EncodePath(fileName(text[:split], uuid.UUID(id))), nil
	}
	return "", fmt.Errorf("unknown storage type %q", vector.StorageType)
}

func fileName(prefix string, id uuid.UUID) string {
	if prefix != "" {
		prefix += "/"
	}
	return prefix + "deletion_vector_" + id.String() + ".bin"
}

// Read returns the positions in a vector, having verified their size, checksum
// and number. Store and name give the file at its Path; an inline vector needs neither.
// A vector that fails those checks gives a deltalog.ErrDamagedFile.
func Read(ctx context.Context, store logstore.Store, name string, vector *actions.DeletionVector) (*roaring64.Bitmap, error) {
	positions, err := verified(ctx, store, name, vector)
	if storeio.IsOutage(err) || errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return positions, errs.Mark(errs.ErrDamagedFile, err)
}

func verified(ctx context.Context, store logstore.Store, name string, vector *actions.DeletionVector) (*roaring64.Bitmap, error) {
	if vector.SizeInBytes < 0 {
		return nil, errors.New("its size is negative")
	}
	data, err := content(ctx, store, name, vector)
	if err != nil {
		return nil, err
	}
	positions, err := Decode(data)
	if err == nil && positions.GetCardinality() != uint64(vector.Cardinality) {
		return nil, fmt.Errorf("it holds %d rows where %d are recorded", positions.GetCardinality(), vector.Cardinality)
	}
	return positions, err
}

func content(ctx context.Context, store logstore.Store, name string, vector *actions.DeletionVector) ([]byte, error) {
	size := int64(vector.SizeInBytes)
	if vector.StorageType == "i" {
		data, err := decodeZ85(vector.PathOrInlineDV)
		if err == nil && int64(len(data)) < size {
			err = io.ErrUnexpectedEOF
		}
		return data[:min(int64(len(data)), size)], err
	}
	// Without an offset, the vector is the first after the version byte.
	offset := int64(1)
	if vector.Offset != nil {
		offset = max(int64(*vector.Offset), 1)
	}
	body, err := store.Get(ctx, name, offset, size+8)
	if err != nil {
		return nil, storeio.FromStore(err)
	}
	defer func() { _ = body.Close() }()
	framed, err := io.ReadAll(body)
	switch {
	case err != nil:
		return nil, storeio.FromStore(err)
	case int64(len(framed)) != size+8:
		return nil, fmt.Errorf("the file ends before byte %d", offset+size+8)
	case int64(binary.BigEndian.Uint32(framed)) != size:
		return nil, fmt.Errorf("it has %d bytes where %d are recorded", binary.BigEndian.Uint32(framed), size)
	case binary.BigEndian.Uint32(framed[4+size:]) != crc32.ChecksumIEEE(framed[4:4+size]):
		return nil, errors.New("its checksum does not match")
	}
	return framed[4 : 4+size], nil
}

// Inline returns a vector that holds its positions itself.
func Inline(positions *roaring64.Bitmap) (*actions.DeletionVector, error) {
	data, err := Encode(positions)
	if err != nil {
		return nil, err
	}
	return &actions.DeletionVector{
		StorageType: "i", PathOrInlineDV: encodeZ85(data),
		SizeInBytes: int32(len(data)), Cardinality: int64(positions.GetCardinality()),
	}, nil
}

// File collects vectors that are stored together in a table's root.
type File struct {
	id   uuid.UUID
	data []byte
}

// NewFile starts a file named by id, a UUID that no other file of the table may have.
func NewFile(id [16]byte) *File { return &File{id: id, data: []byte{fileVersion}} }

// Add appends a vector, and returns what an add action says of it.
func (f *File) Add(positions *roaring64.Bitmap) (*actions.DeletionVector, error) {
	data, err := Encode(positions)
	if err != nil {
		return nil, err
	}
	if int64(len(f.data))+int64(len(data))+8 > math.MaxInt32 {
		return nil, errors.New("a file of deletion vectors cannot exceed 2 GiB")
	}
	vector := &actions.DeletionVector{
		StorageType: "u", PathOrInlineDV: encodeZ85(f.id[:]), Offset: new(int32(len(f.data))),
		SizeInBytes: int32(len(data)), Cardinality: int64(positions.GetCardinality()),
	}
	f.data = append(binary.BigEndian.AppendUint32(f.data, uint32(len(data))), data...)
	f.data = binary.BigEndian.AppendUint32(f.data, crc32.ChecksumIEEE(data))
	return vector, nil
}

// Name returns where in the table's store the file belongs.
func (f *File) Name() string { return fileName("", f.id) }

// Bytes returns the content of the file.
func (f *File) Bytes() []byte { return f.data }
