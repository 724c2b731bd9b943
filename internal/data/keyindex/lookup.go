package keyindex

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

const (
	// Up to heldFiles wait, so that a lookup knows what there is to save.
	heldFiles = 4096
	// cheapBytes cost no more than a request does.
	cheapBytes = 1 << 20
	// A lookup reads at most one in worthShare of a part, and of the size of the files that it may spare.
	worthShare = 4
	// maxListings bounds how often a lookup starts again because parts have been merged under it.
	maxListings = 3
)

// Narrow leaves out the files in which an index rules out the keys, and counts them in skipped,
// which may be nil. It gives others their Candidates. Without keys it makes no request.
func Narrow(ctx context.Context, s *state.Snapshot, files iter.Seq2[*actions.Add, error], sought []*Keys, skipped *atomic.Int64) iter.Seq2[scan.File, error] {
	keys := fewest(sought)
	if keys == nil {
		return scan.Files(files)
	}
	return parallel.Generate(func(emit func(scan.File) bool) error {
		l := &lookup{log: s.Log, index: keys.index, hashes: slices.Sorted(maps.Keys(keys.hashes))}
		pass := func(files ...*actions.Add) (more bool) {
			for _, file := range files {
				rows, isCovered := l.found[fileID(s.Log, file)]
				if !isCovered || rows != nil {
					if !emit(scan.File{Add: file, Candidates: rows}) {
						return false
					}
				} else if skipped != nil {
					skipped.Add(1)
				}
			}
			return true
		}
		var held []*actions.Add
		for file, err := range files {
			if held = append(held, file); err == nil && l.found == nil && len(held) > heldFiles {
				err = l.run(ctx)
			}
			if err != nil {
				return err
			}
			if l.found != nil {
				if !pass(held...) {
					return nil
				}
				held = held[:0]
			}
		}
		if len(held) > 1 || len(held) == 1 && held[0].Size > cheapBytes {
			l.sizes = map[digest]int64{}
			for _, file := range held {
				l.sizes[fileID(s.Log, file)] = file.Size
			}
			if err := l.run(ctx); err != nil {
				return err
			}
		}
		pass(held...)
		return nil
	})
}

// lookup is one search of an index.
type lookup struct {
	log    *state.Log
	index  *Index
	hashes []uint64
	// sizes has those of the files in question, or is nil if they are too many.
	sizes map[digest]int64

	mu sync.Mutex
	// found has the files that a sound part covers, each with the rows that may have a key, or nil.
	found map[digest]*roaring64.Bitmap
}

// run fails only if the context ends. After any other trouble, files are left uncovered.
func (l *lookup) run(ctx context.Context) error {
	l.found = map[digest]*roaring64.Bitmap{}
	tried := map[string]bool{}
	for range maxListings {
		objects, err := parallel.Collect(l.log.Store.List(ctx, logstore.ListOptions{Dir: l.index.dir()}))
		objects = slices.DeleteFunc(objects, func(o logstore.Object) bool { return tried[o.Name] || !isReadablePart(o.Name) })
		slices.SortFunc(objects, func(a, b logstore.Object) int { return strings.Compare(a.Name, b.Name) })
		failures := make([]error, len(objects))
		err = cmp.Or(err, parallel.Each(ctx, storeio.Workers(l.log.Store), len(objects), func(ctx context.Context, i int) error {
			failures[i] = l.search(ctx, objects[i])
			return nil
		}))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		wereMerged := false
		for i, failure := range failures {
			if tried[objects[i].Name] = true; errors.Is(failure, fs.ErrNotExist) {
				wereMerged = true
			} else {
				err = cmp.Or(err, failure)
			}
		}
		if err != nil {
			l.warn(ctx, err)
		}
		if !wereMerged {
			break
		}
	}
	return nil
}

func isReadablePart(name string) bool {
	return strings.HasSuffix(name, extension) && partName.MatchString(name)
}

func (l *lookup) warn(ctx context.Context, err error) {
	message := "a record index could not be read, so more data files are"
	if _, isDamage := errors.AsType[*damagedError](err); isDamage {
		message += "; to mend it, run deltactl index create --verify"
	}
	l.log.Logger.WarnContext(ctx, message, "table", l.log.Store.URL(), "column", l.index.Column, "error", err)
}

// search adds all that a part knows to found, or nothing.
func (l *lookup) search(ctx context.Context, object logstore.Object) error {
	p, err := l.index.openPart(ctx, l.log.Store, object)
	if err != nil {
		return err
	}
	blocks := p.blocksWith(l.hashes)
	if !l.isWorth(p, int64(len(blocks))*p.blockEntries*entryBytes) {
		return nil
	}
	rows := make([]*roaring64.Bitmap, len(p.files))
	var noting sync.Mutex
	err = parallel.Each(ctx, storeio.Workers(l.log.Store), len(blocks), func(ctx context.Context, i int) error {
		entries, err := p.readBlocks(ctx, nil, blocks[i], blocks[i]+1)
		entries = withHashes(entries, l.hashes)
		noting.Lock()
		defer noting.Unlock()
		for _, e := range entries {
			file := p.fileOf(e.row)
			if rows[file] == nil {
				rows[file] = roaring64.New()
			}
			rows[file].Add(uint64(e.row - p.files[file].start))
		}
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := 0; err == nil && i < len(rows); i++ {
		l.found[p.files[i].id] = rows[i]
	}
	return err
}

func (l *lookup) isWorth(p *part, bytes int64) bool {
	spared := int64(math.MaxInt64)
	if l.sizes != nil {
		spared = 0
		for _, file := range p.files {
			spared += l.sizes[file.id]
		}
	}
	return spared > 0 && bytes <= max(cheapBytes, min(spared, p.Size)/worthShare)
}

// blocksWith returns the blocks that may hold some sorted hashes.
func (p *part) blocksWith(hashes []uint64) (blocks []int) {
	next := 0
	for _, hash := range hashes {
		first, end := p.blocksOf(hash)
		for next = max(next, first); next < end; next++ {
			blocks = append(blocks, next)
		}
	}
	return blocks
}

// withHashes keeps those of some sorted entries that have one of some sorted hashes.
func withHashes(entries []entry, hashes []uint64) []entry {
	if len(entries) == 0 {
		return nil
	}
	at, _ := slices.BinarySearch(hashes, entries[0].hash)
	kept := entries[:0]
	for _, e := range entries {
		for at < len(hashes) && hashes[at] < e.hash {
			at++
		}
		if at < len(hashes) && hashes[at] == e.hash {
			kept = append(kept, e)
		}
	}
	return kept
}
