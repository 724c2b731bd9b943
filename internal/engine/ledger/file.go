package ledger

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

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
