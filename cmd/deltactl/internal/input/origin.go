package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/delta/delta/deltalog"
)

// origin is where a source's bytes come from: a pipe, an object, a table, a body, or else a regular file.
type origin struct {
	ctx      context.Context
	pipe     *replay
	object   *object
	snapshot *deltalog.Snapshot
	file     *os.File // nil while closed
	body     *body

	copy   *spool // the decompressed bytes, if a reader must seek in them
	zipped *spool // a ZIP archive that is no regular file
	sheet  *sheet // what stands for the bytes of a workbook
	// release ends the downloads and scans that are under way.
	release []func()
}

func (s *source) open(opts Options) (err error) {
	places := opts.places(s.ctx)
	if places.IsTable(s.name) {
		s.format = deltaTable
		s.snapshot, err = places.Table(s.name)
		return err
	}
	if err := checkPartitions(s.name, opts); err != nil {
		return err
	}
	if IsURL(s.name) {
		s.object, err = places.object(s.ctx, s.name)
		return err
	}
	info, err := os.Stat(s.name)
	if err == nil && !info.Mode().IsRegular() {
		s.file, err = os.Open(s.name)
		s.pipe = newReplay(s.ctx, s.file)
	}
	return err
}

// raw returns the bytes from their start. Earlier readers stay valid until rest.
func (s *source) raw() (r *bufio.Reader, err error) {
	switch {
	case s.pipe != nil:
		return bufio.NewReader(s.pipe.fromStart()), nil
	case s.object != nil:
		body, err := s.object.fromStart()
		if err != nil {
			return nil, err
		}
		s.release = append(s.release, func() { _ = body.Close() })
		return bufio.NewReader(body), nil
	case s.file == nil:
		if s.file, err = os.Open(s.name); err != nil {
			return nil, err
		}
	}
	return bufio.NewReader(io.NewSectionReader(s.file, 0, 1<<62)), nil
}

// stream returns the decompressed bytes from their start.
func (s *source) stream() (*bufio.Reader, error) {
	if s.sheet != nil {
		return bufio.NewReader(s.sheet.csv.reader()), nil
	}
	r, err := s.raw()
	if err != nil {
		return nil, err
	}
	return s.decompress(r)
}

// seekable is stream for a reader that starts at the end.
func (s *source) seekable() (*io.SectionReader, error) {
	if s.copy != nil {
		return s.copy.reader(), nil
	}
	raw, err := s.raw()
	if err != nil {
		return nil, err
	}
	plain, err := s.decompress(raw)
	switch {
	case err != nil:
		return nil, err
	case plain != raw, s.pipe != nil:
	case s.object == nil:
		return s.wholeFile()
	case s.object.isSmall():
		return io.NewSectionReader(bytes.NewReader(s.object.whole), 0, int64(len(s.object.whole))), nil
	case s.format == Parquet: // whose reader asks for few ranges, and large ones
		s.endReads()
		return io.NewSectionReader(s.object, 0, s.object.size), nil
	}
	s.lastPass()
	s.copy = &spool{}
	_, err = io.Copy(s.copy, plain)
	return s.copy.reader(), err
}

// seekableFile is seekable for a format that starts and ends with some magic. Files of one
// size that have been joined would pass for the first, as the last one's footer fits that too.
func (s *source) seekableFile(magic string) (*io.SectionReader, error) {
	const mostJoined = 1000
	data, err := s.seekable()
	seam := make([]byte, 2*len(magic))
	for files := int64(2); err == nil && files <= mostJoined && !s.isReadInRanges(); files++ {
		if data.Size()%files != 0 {
			continue
		}
		if n, _ := data.ReadAt(seam, data.Size()/files-int64(len(magic))); string(seam[:n]) == magic+magic {
			err = errors.New("it is several files that have been joined: name them one by one")
		}
	}
	return data, err
}

// isReadInRanges reports whether each read of what seekable has returned is a request.
func (s *source) isReadInRanges() bool {
	return s.object != nil && !s.object.isSmall() && s.copy == nil
}

func (s *source) wholeFile() (*io.SectionReader, error) {
	info, err := s.file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(s.file, 0, info.Size()), nil
}

// archive returns the raw bytes for a reader that starts at the end.
func (s *source) archive(raw io.Reader) (_ *io.SectionReader, err error) {
	if s.pipe == nil && s.object == nil {
		return s.wholeFile()
	}
	if s.zipped == nil {
		s.zipped = &spool{}
		_, err = io.Copy(s.zipped, raw)
	}
	return s.zipped.reader(), err
}

// lastPass says that what is read from here on will not be read again.
func (s *source) lastPass() {
	if s.pipe != nil {
		s.pipe.recording = false
	}
}

func (s *source) endReads() {
	for _, release := range s.release {
		release()
	}
	s.release = nil
}

// rest lets go, between passes, of what can be had again, so that thousands of files can be named.
func (s *source) rest() {
	if s.endReads(); s.pipe != nil {
		return
	}
	if s.file != nil {
		_ = s.file.Close()
	}
	if s.object != nil {
		s.object.whole = nil
	}
	s.zipped.close()
	s.file, s.zipped = nil, nil
}

func (s *source) close() {
	if s.rest(); s.pipe != nil {
		s.pipe.seen.close()
		s.zipped.close()
	}
	if s.file != nil {
		_ = s.file.Close()
	}
	if s.sheet != nil {
		s.sheet.csv.close()
	}
	s.copy.close()
}
