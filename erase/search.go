package erase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
)

// readers bounds the files that are searched at once, as each holds pages in memory.
const readers = 8

// searcher looks for matching rows in data files, whether or not they are in the table.
// It is safe for concurrent use.
type searcher struct {
	// snapshot finds the files, and table is the definition that they are read under.
	snapshot *state.Snapshot
	table    *meta.Table
	filter   *prune.Filter
	// anyPartition is what the predicate asks of a file whose partition is not known, or nil.
	anyPartition   *expr.Expr
	usesPartitions bool

	mu sync.Mutex
	// known holds what has been found in each file, by its identity. Files never change.
	known map[string]content
}

// content is what a file holds, whatever its deletion vector hides.
type content struct{ holdsRows, hasUnusedEntries bool }

func newSearcher(snapshot *state.Snapshot, where deltalog.Expr) (*searcher, error) {
	predicate, err := engine.Expr(where).At(time.Now())
	if err != nil {
		return nil, err
	}
	if predicate == nil {
		return nil, errors.New("an erasure needs a predicate")
	}
	return searcherUnder(snapshot.Table, snapshot, predicate)
}

func searcherUnder(table *meta.Table, snapshot *state.Snapshot, predicate *expr.Expr) (_ *searcher, err error) {
	s := &searcher{snapshot: snapshot, table: table, known: map[string]content{}}
	if s.filter, err = prune.New(table, predicate); err != nil {
		return nil, err
	}
	s.anyPartition = expr.And(slices.DeleteFunc(predicate.Conjuncts(), func(part *expr.Expr) bool {
		uses := slices.ContainsFunc(part.Names(), func(path []string) bool { return table.IsPartition(path[0]) })
		s.usesPartitions = s.usesPartitions || uses
		return uses
	})...)
	return s, expr.CheckSelective(predicate, expr.Relation{Schema: table.Schema})
}

// liveFile is a file of the table, with how many of its matching rows no vector hides.
type liveFile struct {
	*actions.Add
	content
	liveMatches int64
}

func (s *searcher) examineLive(ctx context.Context, version *state.Snapshot) ([]liveFile, error) {
	files := version.Files(ctx, state.Query{Passing: true})
	return parallel.Collect(parallel.Map(ctx, readers, files, func(ctx context.Context, add *actions.Add) (file liveFile, err error) {
		file.Add = add
		if file.content, err = s.examine(ctx, add, true); err == nil && file.holdsRows {
			file.liveMatches, err = s.count(ctx, add, s.filter.Residual)
		}
		return file, err
	}))
}

// examine takes a file whose partition values are known, or not.
func (s *searcher) examine(ctx context.Context, file *actions.Add, isPlaced bool) (found content, err error) {
	id := s.snapshot.Log.Paths.Identity(file.Path)
	s.mu.Lock()
	found, isKnown := s.known[id]
	s.mu.Unlock()
	if isKnown {
		return found, nil
	}
	where, whole := s.filter.Residual, *file
	if whole.DeletionVector = nil; !isPlaced {
		where = s.anyPartition
	}
	// The statistics of a file with a vector may leave out the rows that it hides.
	if file.DeletionVector != nil {
		whole.Stats = ""
	}
	if !isPlaced || s.filter.MayMatch(&whole) {
		matches, err := s.count(ctx, &whole, where)
		if found.holdsRows = matches > 0; err != nil {
			return found, err
		}
	}
	if found.hasUnusedEntries, err = s.hasUnusedEntries(ctx, file); err == nil && isPlaced {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.known[id] = found
	}
	return found, err
}

func (s *searcher) count(ctx context.Context, file *actions.Add, where *expr.Expr) (rows int64, _ error) {
	source, err := scan.New(s.snapshot, scan.Options{Table: s.table, Where: where})
	if err != nil {
		return 0, err
	}
	for batch, err := range source.Read(ctx, parallel.Slice([]scan.File{{Add: file}})) {
		if err != nil {
			return 0, err
		}
		rows += int64(batch.Rows)
	}
	return rows, nil
}

func (s *searcher) hasUnusedEntries(ctx context.Context, file *actions.Add) (found bool, err error) {
	store, name, err := s.snapshot.Log.Locate(ctx, file.Path)
	if err != nil {
		return false, err
	}
	parquet, err := storeio.OpenParquet(ctx, store, name, file.Size, parquetio.NoMapping, nil)
	if err == nil {
		found, err = parquet.HasUnusedEntries(ctx)
	}
	if err != nil {
		return false, fmt.Errorf("read data file %s: %w", redact.URL(file.Path), errs.InTableFile(err))
	}
	return found, nil
}

// verdict is what can be said of a file that may be unfinished, of another schema, or no longer there.
type verdict uint8

const (
	clean verdict = iota
	gone
	doubtful
	holdsRows
)

// judge fails only if the store does.
func (s *searcher) judge(ctx context.Context, file *actions.Add) (verdict, error) {
	isPlaced := !slices.ContainsFunc(s.table.Partitions, func(position int) bool {
		_, given := file.PartitionValues[s.table.PhysicalName(s.table.Schema[position])]
		return !given
	})
	found, err := s.examine(ctx, file, isPlaced)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isPlaced && !s.filter.MayMatch(file):
		return clean, nil
	case errors.Is(err, fs.ErrNotExist):
		return gone, nil
	case ctx.Err() != nil:
		return doubtful, ctx.Err()
	case storeio.IsOutage(err):
		return doubtful, err
	case found.holdsRows && (isPlaced || !s.usesPartitions):
		return holdsRows, nil
	case err != nil || found != content{} || s.usesFormerPartition(file):
		return doubtful, nil
	}
	return clean, nil
}

// usesFormerPartition reports whether the predicate reads a column that a file has only as a
// partition value, which a scan under the present partitioning does not see.
func (s *searcher) usesFormerPartition(file *actions.Add) bool {
	return slices.ContainsFunc(s.filter.Where.Names(), func(path []string) bool {
		position := s.table.Schema.Index(path[0])
		if position < 0 || slices.Contains(s.table.Partitions, position) {
			return false
		}
		_, given := file.PartitionValues[s.table.PhysicalName(s.table.Schema[position])]
		return given
	})
}

// unloggedFile describes a file that the log does not name, with the partition values that its folders spell.
func unloggedFile(name string, size int64) *actions.Add {
	file := &actions.Add{Path: storeio.EncodePath(name), Size: size, PartitionValues: actions.PartitionValues{}}
	dirs := strings.Split(name, "/")
	for _, dir := range dirs[:len(dirs)-1] {
		if column, value, isPartition := strings.Cut(dir, "="); isPartition {
			file.PartitionValues[storeio.DecodePath(column)] = storeio.DecodePath(strings.TrimPrefix(value, "__HIVE_DEFAULT_PARTITION__"))
		}
	}
	return file
}
