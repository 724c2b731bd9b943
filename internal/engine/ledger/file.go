package ledger

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

const (
	formatVersion = 1
	extension     = ".ledger"
	hashBytes     = 16
)

// header is the first line of a file. Its CRC-32 follows, and then the entries in the order of their keys.
type header struct {
	FormatVersion int      `json:"formatVersion"`
	Salt          []byte   `json:"salt,omitempty"`
	Keys          []string `json:"keys,omitempty"`
	Sequence      []string `json:"sequence,omitempty"`
	Widths        []int    `json:"textWidths,omitempty"`
	Snapshot      []byte   `json:"snapshot,omitempty"`
	Fields        []field  `json:"fields,omitempty"`
	// Files lists those that hold the entries, oldest first. It ends with this one, if that has any.
	Files []file `json:"files,omitempty"`
	// Replaces lists those that the version before had, and this one has not.
	Replaces []int64 `json:"replaces,omitempty"`
	// CopyOf is the head of the ledger that a clone or a restore has made this one of.
	CopyOf int64 `json:"copyOf,omitempty"`
}

type field struct {
	Path    string `json:"path"`
	AddedAt int64  `json:"addedAt,omitempty"`
}

// file describes the entries of one.
type file struct {
	ID     int64  `json:"id"`
	Size   int64  `json:"size"`
	CRC    uint32 `json:"crc"`
	Newest int64  `json:"newest"`
}

func nameOf(id int64) string { return fmt.Sprintf("%s/%d%s", Dir, id, extension) }

// filesWith returns the ids of the files that a header lists, and that of its own.
func (h header) filesWith(own int64) []int64 {
	ids := []int64{own}
	for _, f := range h.Files {
		if f.ID != own {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func (h header) encode() ([]byte, error) {
	h.FormatVersion = formatVersion
	line, err := json.Marshal(h)
	line = append(line, '\n')
	return binary.BigEndian.AppendUint32(line, crc32.ChecksumIEEE(line)), err
}

var errDamaged = errors.New("it is damaged")

// inFile names the file that cannot be read, and the way out if that will not pass.
func inFile(store logstore.Store, id int64, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errDamaged), errors.Is(err, fs.ErrNotExist):
		return errs.Mark(errs.ErrDamagedFile, fmt.Errorf("%s of %s records deleted keys, and cannot be read: %w; put it back; or %s", nameOf(id), store.URL(), err, HowToForget))
	}
	return fmt.Errorf("read %s of %s: %w", nameOf(id), store.URL(), err)
}

// whole tells a file that ends too early from a transfer that does.
func whole(err error) error {
	if errors.Is(err, io.EOF) {
		return errDamaged
	}
	return err
}

func decodeHeader(r *bufio.Reader) (h header, _ error) {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return h, whole(err)
	}
	if json.Unmarshal(line, &h) != nil {
		return h, errDamaged
	}
	if h.FormatVersion != formatVersion {
		return h, errs.New(errs.ErrUnsupported, "it is in format %d, and this build reads format %d", h.FormatVersion, formatVersion)
	}
	sum, err := r.Peek(crc32.Size)
	if err != nil {
		return h, whole(err)
	}
	if binary.BigEndian.Uint32(sum) != crc32.ChecksumIEEE(line) {
		return h, errDamaged
	}
	_, err = r.Discard(crc32.Size)
	return h, err
}

func readHeader(ctx context.Context, store logstore.Store, id int64) (header, error) {
	body, err := store.Get(ctx, nameOf(id), 0, -1)
	if err != nil {
		return header{}, inFile(store, id, err)
	}
	defer func() { _ = body.Close() }()
	h, err := decodeHeader(bufio.NewReader(body))
	return h, inFile(store, id, err)
}

// entry holds the notes of one key. It outranks those in older files.
type entry struct {
	key   digest
	at    int64
	notes []byte
}

func (e entry) appendTo(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, e.key.high), e.key.low)
	return appendSized(binary.AppendUvarint(dst, uint64(e.at)), e.notes)
}

func appendSized[T string | []byte](dst []byte, content T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

// decoder remembers that its bytes ran out, so callers check once.
type decoder struct {
	rest    []byte
	isShort bool
}

func (d *decoder) number() uint64 {
	number, size := binary.Uvarint(d.rest)
	d.rest, d.isShort = d.rest[max(size, 0):], d.isShort || size <= 0
	return number
}

func (d *decoder) take(size uint64) (taken []byte) {
	if d.isShort = d.isShort || size > uint64(len(d.rest)); !d.isShort {
		taken, d.rest = d.rest[:size], d.rest[size:]
	}
	return taken
}

// These are the kinds of note, in the low bits of a stamp. The rest is its time.
const (
	changeKind = iota
	deleteKind
	// snapshotKind deletes if it has no fields.
	snapshotKind
	erasureKind
	kindBits = 2
)

func (n Note) kind() uint64 {
	switch {
	case n.Erased:
		return erasureKind
	case n.OfSnapshot:
		return snapshotKind
	case n.Deleted:
		return deleteKind
	}
	return changeKind
}

func encodeNotes(key Hash, notes []Note, now int64) []byte {
	encoded := make([]byte, 0, 16*len(notes))
	for i, note := range notes {
		if note.At == 0 {
			note.At = now
		}
		stamp := uint64(note.At)<<kindBits | note.kind()
		encoded = appendSized(appendSized(binary.AppendUvarint(encoded, stamp), key.mask([]byte(note.Sequence), stamp, i)), note.Fields)
	}
	return encoded
}

func decodeNotes(key Hash, encoded []byte, cutoff int64) (notes []Note, _ error) {
	for i, d := 0, (decoder{rest: encoded}); len(d.rest) > 0; i++ {
		stamp := d.number()
		kind := stamp & (1<<kindBits - 1)
		note := Note{At: int64(stamp >> kindBits), Erased: kind == erasureKind, OfSnapshot: kind == snapshotKind}
		note.Sequence = key.mask(d.take(d.number()), stamp, i)
		if note.Fields = string(d.take(d.number())); d.isShort {
			return nil, errs.New(errs.ErrDamagedFile, "a file in %s holds a note that is cut short; %s", Dir, HowToForget)
		}
		if note.Deleted = kind != changeKind && note.Fields == ""; note.At > cutoff {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// cursor reads the entries of a file. The current one is valid until the next call of advance.
type cursor struct {
	file
	current entry
	isDone  bool

	body io.Reader
	sum  hash.Hash32
	// unread is the part of buffer after the current entry, and left counts the bytes after that.
	buffer, unread []byte
	left           int64
}

func newCursor(f file, body io.Reader) (*cursor, error) {
	buffered := bufio.NewReader(body)
	if _, err := decodeHeader(buffered); err != nil {
		return nil, err
	}
	c := &cursor{file: f, body: buffered, sum: crc32.NewIEEE(), left: f.Size}
	return c, c.advance()
}

func (c *cursor) advance() error {
	for {
		d := decoder{rest: c.unread}
		key, at := d.take(hashBytes), d.number()
		if notes := d.take(d.number()); !d.isShort {
			c.current, c.unread = entry{digestAt(key), int64(at), notes}, d.rest
			return nil
		}
		if c.isDone = c.left == 0; c.isDone && (len(c.unread) > 0 || c.sum.Sum32() != c.CRC) {
			return errDamaged
		} else if c.isDone {
			return nil
		}
		if err := c.fill(); err != nil {
			return err
		}
	}
}

func (c *cursor) fill() error {
	const leastRead = 256 << 10
	kept := len(c.unread)
	more := int(min(int64(max(kept, leastRead)), c.left))
	c.buffer = slices.Grow(append(c.buffer[:0], c.unread...), more)
	c.unread = c.buffer[:kept+more]
	read, err := 0, error(nil)
	for read < more && err == nil {
		var n int
		n, err = c.body.Read(c.unread[kept+read:])
		read += n
	}
	if read < more {
		return whole(err)
	}
	c.left -= int64(more)
	_, err = c.sum.Write(c.unread[kept:])
	return err
}

// eachEntry visits, in the order of their keys, the newest entry of each key unless it has expired. They
// come from some files, oldest first, and from newer runs in memory. Damage shows at the end at the latest.
func (l *Ledger) eachEntry(ctx context.Context, files []file, newer [][]byte, visit func(entry) error) error {
	store, cursors := l.log.Store, make([]*cursor, len(files))
	for i, f := range files {
		body, err := store.Get(ctx, nameOf(f.ID), 0, -1)
		if err == nil {
			defer func() { _ = body.Close() }()
			cursors[i], err = newCursor(f, body)
		}
		if err != nil {
			return inFile(store, f.ID, err)
		}
	}
	for _, run := range newer {
		c := &cursor{unread: run, sum: crc32.NewIEEE()}
		if err := c.advance(); err != nil {
			return err
		}
		cursors = append(cursors, c)
	}
	for {
		var next entry
		found := false
		for _, c := range cursors {
			if !c.isDone && (!found || c.current.key.compare(next.key) <= 0) {
				next, found = c.current, true
			}
		}
		if !found {
			return nil
		}
		if next.at > l.cutoff {
			if err := visit(next); err != nil {
				return err
			}
		}
		for _, c := range cursors {
			if !c.isDone && c.current.key == next.key {
				if err := c.advance(); err != nil {
					return inFile(store, c.ID, err)
				}
			}
		}
	}
}
