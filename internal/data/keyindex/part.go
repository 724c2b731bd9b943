package keyindex

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"regexp"
	"sort"

	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// A part is its entries in the order of their hashes, then a record for each data file, a
// fence for each block of entries, and a trailer. docs/reference/record-index.md has the bytes.
const (
	extension = ".v1"
	magic     = "DRI1"

	entryBytes, fileBytes, fenceBytes, trailerBytes = 12, 20, 12, 40

	// maxRows is how many rows the data files of one part can have.
	maxRows = math.MaxUint32
	// A part of up to wholeBytes is read in one request.
	wholeBytes = 256 << 10
)

// partName matches the parts of every format.
var partName = regexp.MustCompile(`^` + Dir + `/[0-9a-f]{32}/[0-9a-f-]{36}\.v[0-9]+$`)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// entry says that a row has a key with some hash. Rows are numbered through all of a part's files.
type entry struct {
	hash uint64
	row  uint32
}

func appendEntries(to []byte, entries []entry) []byte {
	for _, e := range entries {
		to = le.AppendUint32(le.AppendUint64(to, e.hash), e.row)
	}
	return to
}

func decodeEntries(to []entry, stored []byte) []entry {
	for ; len(stored) > 0; stored = stored[entryBytes:] {
		to = append(to, entry{le.Uint64(stored), le.Uint32(stored[8:])})
	}
	return to
}

// coveredFile is a data file whose rows have the numbers from start on.
type coveredFile struct {
	id          digest
	start, rows uint32
}

type fence struct {
	firstHash uint64
	checksum  uint32
}

// part is one whose head has been read and checked.
type part struct {
	logstore.Object
	store logstore.Store

	files                       []coveredFile
	fences                      []fence
	rows, entries, blockEntries int64
	// whole is the content of a small part.
	whole []byte
}

// damagedError names a part that cannot be believed.
type damagedError struct{ name, flaw string }

func (e *damagedError) Error() string { return e.name + " is damaged: " + e.flaw }

func (p *part) damaged(flaw string) error { return &damagedError{p.Name, flaw} }

func (p *part) read(ctx context.Context, offset, size int64) ([]byte, error) {
	if p.whole != nil {
		return p.whole[offset:][:size], nil
	}
	content := make([]byte, size)
	err := storeio.ReadAt(ctx, p.store, p.Name, content, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) && !storeio.IsOutage(err) {
		return nil, p.damaged("it is cut short")
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", p.Name, err)
	}
	return content, nil
}

// openPart takes one request, unless the part has very many files for its size.
func (x *Index) openPart(ctx context.Context, store logstore.Store, object logstore.Object) (*part, error) {
	p := &part{Object: object, store: store}
	if p.Size < trailerBytes {
		return nil, p.damaged("it is cut short")
	}
	guess := min(p.Size, wholeBytes+p.Size/2048)
	tail, err := p.read(ctx, p.Size-guess, guess)
	if err != nil {
		return nil, err
	}
	if guess == p.Size {
		p.whole = tail
	}
	trailer := tail[len(tail)-trailerBytes:]
	entries, files := le.Uint64(trailer[16:]), int64(le.Uint32(trailer[24:]))
	p.entries, p.blockEntries = int64(entries), int64(le.Uint32(trailer[28:]))
	if string(trailer[36:]) != magic || entries > maxRows || p.blockEntries == 0 || p.blockEntries > maxBlockEntries {
		return nil, p.damaged("it does not end as a part does")
	}
	headBytes := files*fileBytes + (p.entries+p.blockEntries-1)/p.blockEntries*fenceBytes + trailerBytes
	if p.entries*entryBytes+headBytes != p.Size {
		return nil, p.damaged("it has not the size that it states")
	}
	if headBytes > guess {
		if tail, err = p.read(ctx, p.Size-headBytes, headBytes); err != nil {
			return nil, err
		}
	}
	return p, p.decodeHead(x.id, tail[int64(len(tail))-headBytes:], int(files))
}

func (p *part) decodeHead(index digest, head []byte, files int) error {
	checked, trailer := head[:len(head)-8], head[len(head)-trailerBytes:]
	if crc32.Checksum(checked, castagnoli) != le.Uint32(trailer[32:]) {
		return p.damaged("its head does not match its checksum")
	}
	if digest(trailer) != index {
		return p.damaged("it belongs to another index")
	}
	p.files = make([]coveredFile, files)
	for i := range p.files {
		p.files[i] = coveredFile{id: digest(head), start: uint32(p.rows), rows: le.Uint32(head[16:])}
		p.rows, head = p.rows+int64(p.files[i].rows), head[fileBytes:]
	}
	for ; len(head) > trailerBytes; head = head[fenceBytes:] {
		p.fences = append(p.fences, fence{le.Uint64(head), le.Uint32(head[8:])})
	}
	if p.rows > maxRows || p.entries > p.rows {
		return p.damaged("its counts disagree")
	}
	return nil
}

// readBlocks appends the entries of the blocks from first to just before end.
func (p *part) readBlocks(ctx context.Context, to []entry, first, end int) ([]entry, error) {
	start, stop := int64(first)*p.blockEntries, min(int64(end)*p.blockEntries, p.entries)
	stored, err := p.read(ctx, start*entryBytes, (stop-start)*entryBytes)
	if err != nil {
		return nil, err
	}
	known := len(to)
	for _, f := range p.fences[first:end] {
		block := stored[:min(int64(len(stored)), p.blockEntries*entryBytes)]
		if crc32.Checksum(block, castagnoli) != f.checksum {
			return nil, p.damaged("a block does not match its checksum")
		}
		to, stored = decodeEntries(to, block), stored[len(block):]
	}
	for _, e := range to[known:] {
		if int64(e.row) >= p.rows {
			return nil, p.damaged("it names a row that none of its files has")
		}
	}
	return to, nil
}

// blocksOf returns the blocks that may hold a hash.
func (p *part) blocksOf(hash uint64) (first, end int) {
	first = sort.Search(len(p.fences), func(i int) bool { return p.fences[i].firstHash >= hash })
	end = sort.Search(len(p.fences), func(i int) bool { return p.fences[i].firstHash > hash })
	return max(first-1, 0), end
}

// fileOf returns the position of the file that has a row.
func (p *part) fileOf(row uint32) int {
	return sort.Search(len(p.files), func(i int) bool { return p.files[i].start > row }) - 1
}

// stream yields all of the part's entries.
func (p *part) stream(ctx context.Context) stream {
	const requestBytes = 1 << 20
	var entries []entry
	next, step := 0, int(max(requestBytes/entryBytes/p.blockEntries, 1))
	return func() (_ []entry, err error) {
		if next == len(p.fences) {
			return nil, errEnd
		}
		first := next
		next = min(next+step, len(p.fences))
		entries, err = p.readBlocks(ctx, entries[:0], first, next)
		return entries, err
	}
}

// verify reads every block.
func (p *part) verify(ctx context.Context) (err error) {
	for next := p.stream(ctx); err == nil; {
		_, err = next()
	}
	if errors.Is(err, errEnd) {
		return nil
	}
	return err
}
