package spill

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// Spools keeps streams of bytes in one temporary file, which is made only once a stream needs it.
type Spools struct {
	// Dir is where the file goes. Empty means the system's temporary directory.
	Dir  string
	file *os.File
	size int64
}

// Spool is a stream of bytes of which only the end is in memory.
type Spool struct {
	spools *Spools
	most   int
	pieces []piece
	end    []byte
	size   int64
}

type piece struct{ offset, size int64 }

// New starts a stream that holds up to about so many bytes in memory.
func (s *Spools) New(most int) *Spool { return &Spool{spools: s, most: most} }

// Close deletes the file. Streams that were started before can no longer be read.
func (s *Spools) Close() {
	if s.file != nil {
		removeFile(s.file)
	}
	s.file, s.size = nil, 0
}

// Append copies some bytes to the end of the stream.
func (s *Spool) Append(content []byte) (err error) {
	if s.end, s.size = append(s.end, content...), s.size+int64(len(content)); len(s.end) < s.most {
		return nil
	}
	all := s.spools
	if all.file == nil {
		if all.file, err = createFile(all.Dir); err != nil {
			return err
		}
	}
	if _, err := all.file.WriteAt(s.end, all.size); err != nil {
		return fmt.Errorf("spill to disk: %w", err)
	}
	s.pieces = append(s.pieces, piece{all.size, int64(len(s.end))})
	all.size, s.end = all.size+int64(len(s.end)), s.end[:0]
	return nil
}

// Size counts the bytes of the stream.
func (s *Spool) Size() int64 { return s.size }

// Reader reads the stream from its start, and is valid until the next Append.
func (s *Spool) Reader() io.Reader {
	readers := make([]io.Reader, 0, len(s.pieces)+1)
	for _, p := range s.pieces {
		readers = append(readers, io.NewSectionReader(s.spools.file, p.offset, p.size))
	}
	return io.MultiReader(append(readers, bytes.NewReader(s.end))...)
}
