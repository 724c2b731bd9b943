package parquetio

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/poison"
)

const (
	// Less than parallelBytes of work is not worth starting a goroutine for.
	parallelBytes = 128 << 10
	// A smaller page is not worth waking one for.
	sharedPageBytes = 32 << 10
)

// workspace is the scratch memory of one goroutine.
type workspace struct {
	guard poison.Guard
	shredder
	arrays                           []arrow.Array
	dense, marks, packed, compressed []byte
	words, starts, ends              []int32
	longs                            []int64
	sampled                          []uint64
	decimals                         []decimal128.Num
	// crew is nil if the goroutine works alone.
	crew *crew
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace {
	w := workspaces.Get().(*workspace)
	w.guard.Acquire()
	return w
}

func (w *workspace) release() {
	w.guard.Release()
	w.poison()
	for _, scratch := range [][]byte{w.dense, w.marks, w.packed, w.compressed} {
		poison.Fill(scratch)
	}
	for _, scratch := range [][]int32{w.words, w.starts, w.ends} {
		poison.Fill(scratch)
	}
	poison.Fill(arrow.GetBytes(w.longs[:cap(w.longs)]))
	w.crew = nil
	workspaces.Put(w)
}

// crew is the goroutines that encode some columns. Those that find no column left
// compress the pages of the others, so that one large column keeps them all busy.
type crew struct {
	size int32
	idle atomic.Int32
	// pages is closed when all are idle.
	pages chan *writtenPage
}

func (w *workspace) sealOrShare(page *writtenPage) {
	if w.crew != nil && w.crew.idle.Load() > 0 && len(page.body()) >= sharedPageBytes {
		select {
		case w.crew.pages <- page:
			return
		default:
		}
	}
	page.seal(w)
}

func (w *workspace) helpCrew() {
	if w.crew.idle.Add(1) == w.crew.size {
		close(w.crew.pages)
	}
	for page := range w.crew.pages {
		page.seal(w)
	}
}

type columnJob func(*columnWriter, *workspace) error

// eachColumn runs a job of about so many bytes on up to parallel goroutines, and
// returns the error of the first column that fails. All pages are then sealed and counted.
func eachColumn(columns []columnWriter, bytes int64, parallel int, job columnJob) error {
	size := min(int64(parallel), bytes/(parallelBytes/2))
	if size > 1 {
		encoders := budget.Workers.NewShare()
		defer encoders.Release()
		size = encoders.Take(1, size)
	}
	var errs []error
	if size > 1 {
		errs = runCrew(columns, int(size), job)
	} else {
		scratch := newWorkspace()
		defer scratch.release()
		for i := range columns {
			if err := columns[i].run(job, scratch); err != nil {
				return err
			}
		}
	}
	err := cmp.Or(errs...)
	for i := 0; i < len(columns) && err == nil; i++ {
		err = columns[i].countPages()
	}
	return err
}

func runCrew(columns []columnWriter, size int, job columnJob) []error {
	errs, order := make([]error, len(columns)), make([]int, len(columns))
	for i := range order {
		order[i] = i
	}
	if len(columns) < 32*size {
		// Starting with the largest columns lets the goroutines finish together.
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(columns[b].inputBytes, columns[a].inputBytes) })
	}
	all := &crew{size: int32(size), pages: make(chan *writtenPage, size)}
	var next atomic.Int64
	work := func() {
		scratch := newWorkspace()
		defer scratch.release()
		scratch.crew = all
		for i := next.Add(1) - 1; i < int64(len(order)); i = next.Add(1) - 1 {
			errs[order[i]] = columns[order[i]].run(job, scratch)
		}
		scratch.helpCrew()
	}
	var helpers sync.WaitGroup
	for range size - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return errs
}

func (c *columnWriter) run(job columnJob, scratch *workspace) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = inColumn(c.path(), fmt.Errorf("invalid Arrow array: %v", cause))
		}
	}()
	return job(c, scratch)
}
