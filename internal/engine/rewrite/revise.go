package rewrite

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
)

const (
	// encodedBytes bounds the column chunks of one file that are encoded anew at a time.
	encodedBytes = 96 << 20
	// Of more than manyColumns, the dictionaries and pages that are open at once would take much memory.
	manyColumns = 32
	// A file on a remote store is read a row group at a time, not a chunk at a time,
	// if it has more than fewChunks and they are smaller than remoteChunkBytes.
	fewChunks, remoteChunkBytes = 64, 256 << 10
)

// Revision is what becomes of a file's rows. They keep their order.
type Revision struct {
	File *actions.Add
	// Rows counts all that the file holds, and Dropped has the positions of those that go, by its deletion vector too.
	Rows    int64
	Dropped *roaring64.Bitmap
	// Patch leaves the partition columns as they are.
	Patch *Patch
}

// Revise writes what takes a file's place into a stage. Column chunks that stay as they are, it copies without decoding.
func Revise(ctx context.Context, stage *commit.Stage, revision Revision) ([]*actions.Add, error) {
	if err := stage.CopyFrom(ctx, revision.File); err != nil {
		return nil, err
	}
	writer := stage.NewWriter(ctx, write.Options{Hidden: Hidden(stage.Table)})
	defer writer.Abort()
	r := &reviser{Revision: revision, stage: stage, columns: slices.Concat(stage.Table.Schema, Hidden(stage.Table))}
	err := r.open(ctx, writer)
	if err == nil && !r.suitsColumns() {
		return r.byRow(ctx)
	}
	if err == nil {
		err = r.byColumn(ctx, writer)
	}
	if err != nil {
		return nil, fmt.Errorf("rewrite data file %s: %w", redact.URL(revision.File.Path), errs.InTableFile(err))
	}
	return writer.Close()
}

type reviser struct {
	Revision
	stage *commit.Stage
	// columns are the table's and the Hidden ones, and stored has the positions among them of the new file's.
	columns  schema.Schema
	stored   []int
	file     *parquetio.File
	original *parquetio.Original
	isRemote bool
	// groups are those that keep a row.
	groups []*groupRevision
}

// groupRevision is what becomes of one row group.
type groupRevision struct {
	*reviser
	number int
	// start is the position of its first row.
	start, rows, dropped int64
	patch                *Patch
	// largest is the most bytes of one column that may have to be encoded.
	largest int64
}

func (r *reviser) open(ctx context.Context, writer *write.Writer) error {
	plan, stored, err := writer.Plan()
	if err != nil {
		return err
	}
	store, name, err := r.stage.Read.Log.Locate(ctx, r.File.Path)
	if err != nil {
		return err
	}
	if r.file, err = storeio.OpenParquet(ctx, store, name, r.File.Size, r.stage.Table.Mapping, nil); err != nil {
		return err
	}
	if r.file.NumRows() != r.Rows {
		return errs.Mark(errs.ErrDamagedFile, fmt.Errorf("it has %d rows, and had %d", r.file.NumRows(), r.Rows))
	}
	if r.original, err = plan.Match(r.file); err != nil {
		return err
	}
	r.stored, r.isRemote = stored, storeio.IsRemote(store)
	start, droppedBefore := int64(0), int64(0)
	for number := range r.file.NumRowGroups() {
		g := &groupRevision{reviser: r, number: number, start: start, rows: r.file.GroupRows(number)}
		if start += g.rows; g.rows > 0 {
			g.dropped = int64(r.Dropped.Rank(uint64(start-1))) - droppedBefore
		}
		if droppedBefore += g.dropped; g.dropped < g.rows {
			g.patch, r.groups = r.Patch.within(g.start, start), append(r.groups, g)
		}
	}
	return nil
}

// suitsColumns says whether going a column at a time may save work, within bounds on memory and requests.
func (r *reviser) suitsColumns() bool {
	savesWork := len(r.stored) > manyColumns
	for _, g := range r.groups {
		for i, position := range r.stored {
			mayCopy := g.mayCopy(i)
			if savesWork = savesWork || mayCopy; !mayCopy || len(g.patch.of(position).pieces) > 0 {
				g.largest = max(g.largest, g.chunkBytes(i))
			}
		}
		if g.largest > encodedBytes {
			return false
		}
	}
	chunks := int64(len(r.groups) * len(r.stored))
	return savesWork && (!r.isRemote || chunks <= fewChunks || r.File.Size/chunks >= remoteChunkBytes)
}

// chunkBytes estimates the size of one of the new file's columns, whose new values may far outweigh the old.
func (g *groupRevision) chunkBytes(column int) int64 {
	return max(g.original.StoredBytes(g.number, column), g.patch.bytes(g.stored[column], g.start, g.start+g.rows))
}

// mayCopy takes a position among the new file's columns. Row ids that a file leaves to the log must be spelt out.
func (g *groupRevision) mayCopy(column int) bool {
	position, table := g.stored[column], g.stage.Table
	return g.dropped == 0 && position < len(table.Schema) && !slices.Contains(table.Partitions, position) && g.original.MayCopy(g.number, column)
}

func (r *reviser) byColumn(ctx context.Context, writer *write.Writer) error {
	out, err := writer.OpenCopy(r.File)
	if err != nil {
		return err
	}
	for i := 0; i < len(r.groups) && err == nil; i++ {
		err = r.groups[i].write(ctx, out)
	}
	return err
}

func (g *groupRevision) write(ctx context.Context, out *parquetio.Writer) error {
	group := out.NewColumnGroup(g.original, g.number, g.rows-g.dropped)
	defer group.Close()
	order := make([]int, len(g.stored))
	for i := range order {
		order[i] = i
	}
	// Columns differ in cost, so more are under way than there are cores.
	workers := max(runtime.GOMAXPROCS(0), 4)
	if g.isRemote {
		workers = max(workers, 8)
	}
	limits := parallel.Limits{Workers: int(min(encodedBytes/(g.largest+1)+1, int64(workers))), Ahead: 1}
	cost := func(column int) parallel.Cost {
		return parallel.Cost{Workers: 1, Results: 1, ResultBytes: min(g.chunkBytes(column), g.largest) + 1}
	}
	work := func(ctx context.Context, column int, emit func(int) error) error {
		if err := g.revise(ctx, group, column); err != nil {
			return err
		}
		return emit(column)
	}
	for column, err := range parallel.Budgeted(ctx, limits, parallel.Slice(order), cost, work) {
		if err == nil {
			err = group.Flush(ctx, column)
		}
		if err != nil {
			return err
		}
	}
	group.End()
	return nil
}

func (r *reviser) byRow(ctx context.Context) ([]*actions.Add, error) {
	patches := make([]*columnPatch, len(r.columns))
	for i := range patches {
		patches[i] = r.Patch.of(i)
	}
	apply := func(batch scan.Batch) (err error) {
		for i := 0; i < len(patches) && err == nil && len(r.Patch.pieces) > 0; i++ {
			err = patches[i].each(batch.Positions[0], batch.Positions[batch.Rows-1]+1, func(positions []int64, given arrow.Array) {
				batch.Columns[i] = values.Overlay(batch.Columns[i], rowsAmong(batch.Positions, positions), given)
			})
		}
		return err
	}
	kept := scan.File{Add: r.File, Only: roaring64.Flip(r.Dropped, 0, uint64(r.Rows))}
	return copyAs(ctx, r.stage, kept, scan.Options{Columns: r.stage.Table.Schema, Positions: len(r.Patch.pieces) > 0}, apply)
}
