package ledger

import (
	"bufio"
	"context"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"
)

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
	return cursorOn(f, buffered)
}

func cursorOn(f file, entries io.Reader) (*cursor, error) {
	c := &cursor{file: f, body: entries, sum: crc32.NewIEEE(), left: f.Size}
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

// walk goes, in the order of their keys, through the newest entry of each key unless it has expired.
// The current one is valid until the next call of advance. Damage shows at the end at the latest.
type walk struct {
	ledger  *Ledger
	cursors []*cursor
	bodies  []io.Closer
	current entry
	isDone  bool
}

// walk takes entries from some files, oldest first, and from newer runs. The result must be closed.
func (l *Ledger) walk(ctx context.Context, files []file, newer []*run) (_ *walk, err error) {
	store, w := l.log.Store, &walk{ledger: l, cursors: make([]*cursor, len(files))}
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	for i, f := range files {
		body, err := store.Get(ctx, nameOf(f.ID), 0, -1)
		if err == nil {
			w.bodies = append(w.bodies, body)
			w.cursors[i], err = newCursor(f, body)
		}
		if err != nil {
			return nil, inFile(store, f.ID, err)
		}
	}
	for _, r := range newer {
		c, err := cursorOn(r.file, r.spool.Reader())
		if err != nil {
			return nil, err
		}
		w.cursors = append(w.cursors, c)
	}
	if w.pickLeast(); !w.isExpired() {
		return w, nil
	}
	return w, w.advance()
}

func (w *walk) pickLeast() {
	w.isDone = true
	for _, c := range w.cursors {
		if !c.isDone && (w.isDone || c.current.key.compare(w.current.key) <= 0) {
			w.current, w.isDone = c.current, false
		}
	}
}

func (w *walk) isExpired() bool { return !w.isDone && w.current.at <= w.ledger.cutoff }

func (w *walk) advance() error {
	for {
		for _, c := range w.cursors {
			if c.isDone || c.current.key != w.current.key {
				continue
			}
			if err := c.advance(); err != nil && c.ID == 0 {
				return fmt.Errorf("read what was spilled to disk: %w", err)
			} else if err != nil {
				return inFile(w.ledger.log.Store, c.ID, err)
			}
		}
		if w.pickLeast(); !w.isExpired() {
			return nil
		}
	}
}

// notesOf returns those of the current entry if that is a key's.
func (w *walk) notesOf(key digest) []byte {
	if w.isDone || w.current.key != key {
		return nil
	}
	return w.current.notes
}

func (w *walk) close() {
	for _, body := range w.bodies {
		_ = body.Close()
	}
}

// eachEntry visits all that a walk does.
func (l *Ledger) eachEntry(ctx context.Context, files []file, newer []*run, visit func(entry) error) error {
	w, err := l.walk(ctx, files, newer)
	if err != nil {
		return err
	}
	defer w.close()
	for err == nil && !w.isDone {
		if err = visit(w.current); err == nil {
			err = w.advance()
		}
	}
	return err
}
