package exec

import (
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/query/plan"
)

// disk is a temporary file that is made when it is first needed. It is safe for concurrent use.
type disk struct {
	dir    string
	counts *counts

	mu    sync.Mutex
	shelf *spill.Shelf
}

func (r *run) newDisk(n plan.Node) *disk { return &disk{dir: r.SpillDir, counts: r.Profile.of(n)} }

func (d *disk) another() *disk { return &disk{dir: d.dir, counts: d.counts} }

func (d *disk) put(b batch) (_ []*spill.Shelved, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shelf == nil {
		if d.shelf, err = spill.NewShelf(d.dir); err != nil {
			return nil, err
		}
	}
	d.counts.spilled.Add(b.bytes())
	return d.shelf.Put(b.columns)
}

func (d *disk) close() {
	d.shelf.Close()
	d.shelf = nil
}

// piece is a batch in memory or on disk.
type piece struct {
	batch
	shelved []*spill.Shelved
	size    int64
}

func (p piece) column(i int) (arrow.Array, error) {
	if p.shelved == nil {
		return p.columns[i], nil
	}
	return p.shelved[i].Load()
}

func (p piece) load() (b batch, err error) {
	b = batch{columns: make([]arrow.Array, max(len(p.columns), len(p.shelved))), rows: p.rows}
	for i := 0; i < len(b.columns) && err == nil; i++ {
		b.columns[i], err = p.column(i)
	}
	return b, err
}

// store keeps batches in order: in memory while they fit, and otherwise on disk. Add is safe for concurrent use.
type store struct {
	disk *disk
	// memory is nil if all go to disk.
	memory *reservation

	mu          sync.Mutex
	pieces      []piece
	rows, bytes int64
	spilled     bool
}

func (s *store) add(b batch) (err error) {
	if b.rows == 0 {
		return nil
	}
	// Each array costs some memory besides its values.
	const arrayBytes = 200
	p := piece{batch: b.owned(), size: b.bytes() + arrayBytes*int64(len(b.columns))}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory == nil || !s.memory.try(p.size) {
		p.shelved, err = s.disk.put(p.batch)
		p.columns, s.spilled = nil, true
	}
	s.pieces, s.rows, s.bytes = append(s.pieces, p), s.rows+int64(b.rows), s.bytes+p.size
	return err
}

func (s *store) all() iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		for _, p := range s.pieces {
			if b, err := p.load(); !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// forget gives the memory back, and leaves the disk to its owner.
func (s *store) forget() {
	if s.pieces, s.rows, s.bytes = nil, 0, 0; s.memory != nil {
		s.memory.release()
	}
}

func (s *store) close() {
	s.forget()
	s.disk.close()
}
