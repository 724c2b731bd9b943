package keyindex

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
)

const (
	minBlockEntries, maxBlockEntries = 1 << 8, 1 << 16
	// The sort takes between these amounts of memory.
	leastSortBytes, mostSortBytes = 8 << 20, 64 << 20
)

var errOvertaken = errors.New("the index has been dropped, or rows have been erased, since its files were chosen")

// draft is a part that is about to be written.
type draft struct {
	files   []coveredFile
	rows    int64
	streams []stream
	// limit keeps it as private as what it is made from.
	limit fileperm.Limit
}

// Build writes a part for some data files of a version.
func (x *Index) Build(ctx context.Context, s *state.Snapshot, files []*actions.Add) error {
	_, err := x.build(ctx, s, files)
	return err
}

func (x *Index) build(ctx context.Context, s *state.Snapshot, files []*actions.Add) (_ *part, err error) {
	d := &draft{files: make([]coveredFile, len(files))}
	if d.limit, err = s.Log.CopyLimit(ctx, files); err != nil {
		return nil, err
	}
	whole := make([]scan.File, len(files))
	for i, file := range files {
		// A restore may bring back the rows that a vector hides.
		whole[i] = scan.File{Add: new(*file), Tag: &d.files[i]}
		whole[i].DeletionVector, d.files[i].id = nil, fileID(s.Log, file)
	}
	share := budget.Memory.NewShare()
	defer share.Release()
	entries := &sorter{runEntries: int(share.Take(leastSortBytes, mostSortBytes) / sorterEntryBytes)}
	defer entries.spools.Close()
	if err := x.readKeys(ctx, s, whole, d, entries); err != nil {
		return nil, err
	}
	d.streams = entries.streams()
	return x.publish(ctx, s, d)
}

// readKeys also counts the rows of the draft's files.
func (x *Index) readKeys(ctx context.Context, s *state.Snapshot, files []scan.File, d *draft, into *sorter) error {
	columns := meta.Project(s.Schema, [][]string{schema.Schema(x.path).Names()})
	rows, err := scan.New(s, scan.Options{Columns: columns, Positions: true, Leased: true})
	if err != nil {
		return err
	}
	for batch, err := range rows.Read(ctx, parallel.Slice(files)) {
		if err != nil {
			return err
		}
		file := batch.File.Tag.(*coveredFile)
		if file.rows == 0 {
			if d.rows+batch.FileRows > maxRows {
				return fmt.Errorf("one part of an index cannot take more than %d rows", int64(maxRows))
			}
			file.start, file.rows, d.rows = uint32(d.rows), uint32(batch.FileRows), d.rows+batch.FileRows
		}
		keys := batch.Columns[0]
		for range x.path[1:] {
			keys = keys.(*array.Struct).Field(0)
		}
		eachHash(keys, func(row int, hash uint64) {
			into.held = append(into.held, entry{hash, file.start + uint32(batch.Positions[row])})
		})
		batch.Lease.End()
		if err := into.spillIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// join writes one part with what some others know of the files that they are kept for.
func (x *Index) join(ctx context.Context, s *state.Snapshot, parts []*keptPart) (*part, error) {
	d := &draft{}
	for _, p := range parts {
		var moves []move
		for i, file := range p.files {
			m := move{start: file.start, isKept: p.keeps[i]}
			if m.isKept {
				m.shift = uint32(d.rows) - file.start
				d.files, d.rows = append(d.files, file), d.rows+int64(file.rows)
			}
			if i == 0 || m.isKept != p.keeps[i-1] {
				moves = append(moves, m)
			}
		}
		d.streams, d.limit = append(d.streams, moved(p.stream(ctx), moves)), d.limit.And(s.Log.Paths.Limit(p.Name))
	}
	return x.publish(ctx, s, d)
}

// move says what becomes of the rows from start up to the next move.
type move struct {
	start, shift uint32
	isKept       bool
}

func moved(next stream, moves []move) stream {
	return func() ([]entry, error) {
		entries, err := next()
		kept := entries[:0]
		for _, e := range entries {
			if m := moves[sort.Search(len(moves), func(i int) bool { return moves[i].start > e.row })-1]; m.isKept {
				kept = append(kept, entry{e.hash, e.row + m.shift})
			}
		}
		return kept, err
	}
}

// publish looks at the log after it has written. An erasure commits first and looks at the
// parts after that, so one of the two sees the other, and deletes the hashes of erased keys.
func (x *Index) publish(ctx context.Context, s *state.Snapshot, d *draft) (*part, error) {
	log := s.Log
	p := &part{store: log.Store, rows: d.rows}
	p.Name = x.dir() + "/" + log.Env.UUID().String() + extension
	upload := storeio.NewUpload(ctx, fileperm.Restrict(log.Store, func() fileperm.Limit { return d.limit }), p.Name)
	defer upload.Abort()
	if err := p.encode(ctx, upload, x.id, d); err != nil {
		return nil, err
	}
	err := upload.Close()
	if err == nil {
		err = x.checkStillWanted(ctx, s)
	}
	if err != nil {
		return nil, errors.Join(err, log.Store.Delete(context.WithoutCancel(ctx), p.Name))
	}
	return p, nil
}

func (x *Index) checkStillWanted(ctx context.Context, read *state.Snapshot) error {
	latest, err := read.Log.Latest(ctx)
	if err == nil && (latest.Metadata.ID != read.Metadata.ID || latest.ErasedBefore() > read.Version || !x.IsDeclared(latest)) {
		return errOvertaken
	}
	return err
}

// encode writes a draft, and fills in the part as opening it would.
func (p *part) encode(ctx context.Context, w io.Writer, index digest, d *draft) error {
	// A lookup reads all fences and one block, which is least if they are about equally large.
	p.blockEntries = max(minBlockEntries, int64(1)<<(bits.Len64(uint64(d.rows))/2)/2)
	var stored []byte
	err := merge(d.streams, int(p.blockEntries), func(block []entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		stored = appendEntries(stored[:0], block)
		p.fences, p.entries = append(p.fences, fence{block[0].hash, crc32.Checksum(stored, castagnoli)}), p.entries+int64(len(block))
		_, err := w.Write(stored)
		return err
	})
	if err != nil {
		return err
	}
	head, start := stored[:0], uint32(0)
	for _, file := range d.files {
		head = le.AppendUint32(append(head, file.id[:]...), file.rows)
		p.files, start = append(p.files, coveredFile{file.id, start, file.rows}), start+file.rows
	}
	for _, f := range p.fences {
		head = le.AppendUint32(le.AppendUint64(head, f.firstHash), f.checksum)
	}
	head = le.AppendUint64(append(head, index[:]...), uint64(p.entries))
	head = le.AppendUint32(le.AppendUint32(head, uint32(len(p.files))), uint32(p.blockEntries))
	head = append(le.AppendUint32(head, crc32.Checksum(head, castagnoli)), magic...)
	p.Size = p.entries*entryBytes + int64(len(head))
	_, err = w.Write(head)
	return err
}
