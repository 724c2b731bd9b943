package parquetio

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
)

const (
	tailBytes      = 64 << 10
	wholeFileBytes = 1 << 20
	trailerBytes   = 4 + len(magic)
)

// Source is where a file's bytes come from.
type Source struct {
	Size int64
	// ReadAt fills all of p, and may be called from several goroutines at once.
	ReadAt func(ctx context.Context, p []byte, off int64) error
	// Remote says that a read is slow to start, so that it pays to make few
	// large ones ahead of need.
	Remote bool
}

// guarded keeps a panic of the source from being taken for damage to the file.
func (s Source) guarded() Source {
	readAt := s.ReadAt
	s.ReadAt = func(ctx context.Context, p []byte, off int64) (err error) {
		defer errs.Recover(&err)
		return readAt(ctx, p, off)
	}
	return s
}

// File is an open file. It holds no resource, and is safe for concurrent use.
type File struct {
	// ExactTimes, if set before any reading, makes a timestamp that is finer than
	// a microsecond an error. Otherwise it is rounded down.
	ExactTimes bool

	footer
	source  Source
	mapping Mapping
	hasIDs  bool
	// tail is the file from tailStart on.
	tail      []byte
	tailStart int64
	// indexes is what has been fetched of the page indexes, from indexStart on.
	indexLock  parallel.Lock
	indexes    []byte
	indexStart int64
}

// Open reads the footer. It reads a small file whole, and then never again.
func Open(ctx context.Context, src Source, m Mapping) (_ *File, err error) {
	defer recoverCorrupt(&err)
	if src.Size < int64(len(magic)+trailerBytes) {
		return nil, corrupt("it is only %d bytes long", src.Size)
	}
	f := &File{source: src.guarded(), mapping: m, tailStart: src.Size, indexLock: parallel.NewLock()}
	first := src.Size - tailBytes
	if src.Size <= wholeFileBytes {
		first = 0
	}
	if err := f.extendTail(ctx, first); err != nil {
		return nil, err
	}
	trailer := f.tail[len(f.tail)-trailerBytes:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return nil, errors.New("encrypted Parquet files are not supported")
	default:
		return nil, corrupt("it does not end in %s, so it is cut short or of another format", magic)
	}
	size := int64(le.Uint32(trailer))
	start := src.Size - int64(trailerBytes) - size
	if start < int64(len(magic)) {
		return nil, corrupt("its footer claims %d of its %d bytes", size, src.Size)
	}
	if err := f.extendTail(ctx, start); err != nil {
		return nil, err
	}
	decoded, err := decodeFooter(f.tail[start-f.tailStart:][:size])
	if err != nil {
		return nil, err
	}
	f.footer, f.hasIDs = *decoded, slices.ContainsFunc(decoded.root.children, hasIDs)
	return f, nil
}

func hasIDs(n *node) bool { return n.hasID || slices.ContainsFunc(n.children, hasIDs) }

func (f *File) extendTail(ctx context.Context, start int64) error {
	if start >= f.tailStart {
		return nil
	}
	tail := make([]byte, f.source.Size-start)
	copy(tail[f.tailStart-start:], f.tail)
	err := f.source.ReadAt(ctx, tail[:f.tailStart-start], start)
	f.tail, f.tailStart = tail, start
	return err
}

func (f *File) contains(offset, size int64) bool {
	return offset >= 0 && size >= 0 && size <= f.source.Size-offset
}

func (f *File) bytesAt(ctx context.Context, offset, size int64) ([]byte, error) {
	if !f.contains(offset, size) {
		return nil, corrupt("%d bytes at %d lie outside it", size, offset)
	}
	if offset >= f.tailStart {
		return f.tail[offset-f.tailStart:][:size], nil
	}
	out := make([]byte, size)
	return out, f.source.ReadAt(ctx, out, offset)
}

// NumRows returns the number of rows in the file.
func (f *File) NumRows() int64 { return f.rows }

// NumRowGroups returns the number of row groups.
func (f *File) NumRowGroups() int { return len(f.groups) }

// GroupRows returns the number of rows in a row group.
func (f *File) GroupRows(g int) int64 { return f.groups[g].rows }

// Schema returns the file's own columns, in the types that hold their values. See also Meanings.
func (f *File) Schema() (schema.Schema, error) { return fieldsOf(f.root, nil) }

func (f *File) checkGroup(group int) error {
	if group < 0 || group >= len(f.groups) {
		return fmt.Errorf("there is no row group %d in a file of %d", group, len(f.groups))
	}
	return nil
}

// find returns the child of a group that stores a field, or nil.
func (f *File) find(parent *node, field schema.Field) (*node, error) {
	if f.mapping == ByID {
		if id, ok := f.mapping.fieldID(field); ok {
			if !f.hasIDs {
				return nil, errors.New("the table maps columns by id, but the file has no field ids")
			}
			return parent.childWithID(id), nil
		}
	}
	return parent.child(f.mapping.physicalName(field)), nil
}
