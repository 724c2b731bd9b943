package spill

import (
	"bufio"
	"fmt"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// alignment suits the values of every buffer.
const alignment = 16

// Shelf is a temporary file of arrays that are read back one by one, in any order.
type Shelf struct {
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

// Shelved is an array on a Shelf. It is safe for concurrent use.
type Shelved struct {
	file         *os.File
	offset, size int64
	outline      outline
}

// outline is an array's data without the content of its buffers.
type outline struct {
	typ                   arrow.DataType
	length, nulls, offset int
	// sizes has -1 for a buffer that is absent.
	sizes    []int
	children []outline
}

// NewShelf starts a file in dir, or if that is empty in the system's temporary directory.
func NewShelf(dir string) (*Shelf, error) {
	file, err := createFile(dir)
	if err != nil {
		return nil, err
	}
	return &Shelf{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}, nil
}

// Put stores the whole buffers of some canonical arrays. Nil arrays stay nil.
func (s *Shelf) Put(arrays []arrow.Array) ([]*Shelved, error) {
	shelved := make([]*Shelved, len(arrays))
	for i, a := range arrays {
		if start := s.size; a != nil {
			written := s.write(a.Data())
			shelved[i] = &Shelved{file: s.file, offset: start, size: s.size - start, outline: written}
		}
	}
	if err := s.buffer.Flush(); err != nil {
		return nil, fmt.Errorf("spill to disk: %w", err)
	}
	return shelved, nil
}

func (s *Shelf) write(data arrow.ArrayData) outline {
	o := outline{typ: data.DataType(), length: data.Len(), nulls: data.NullN(), offset: data.Offset()}
	var padding [alignment]byte
	for _, buffer := range data.Buffers() {
		size := -1
		if buffer != nil {
			size = buffer.Len()
			_, _ = s.buffer.Write(buffer.Bytes()) // Flush reports an error
			_, _ = s.buffer.Write(padding[:padded(size)-size])
			s.size += int64(padded(size))
		}
		o.sizes = append(o.sizes, size)
	}
	for _, child := range data.Children() {
		o.children = append(o.children, s.write(child))
	}
	return o
}

func padded(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// Size returns the memory that Load takes.
func (s *Shelved) Size() int64 { return s.size }

// Load reads the array into memory of its own.
func (s *Shelved) Load() (arrow.Array, error) {
	content := make([]byte, s.size)
	if _, err := s.file.ReadAt(content, s.offset); err != nil {
		return nil, fmt.Errorf("read what was spilled to disk: %w", err)
	}
	data, _ := s.outline.fill(content)
	return array.MakeFromData(data), nil
}

func (o outline) fill(content []byte) (_ arrow.ArrayData, rest []byte) {
	buffers, children := make([]*memory.Buffer, len(o.sizes)), make([]arrow.ArrayData, len(o.children))
	for i, size := range o.sizes {
		if size >= 0 {
			buffers[i], content = memory.NewBufferBytes(content[:size:size]), content[padded(size):]
		}
	}
	for i, child := range o.children {
		children[i], content = child.fill(content)
	}
	return array.NewData(o.typ, o.length, buffers, children, o.nulls, o.offset), content
}

// Close deletes the file. A nil Shelf has nothing to delete.
func (s *Shelf) Close() {
	if s != nil {
		removeFile(s.file)
	}
}
