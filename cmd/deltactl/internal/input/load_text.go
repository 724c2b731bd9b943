package input

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
)

// errMisjudged means that a row has shown the sample to be misleading.
var errMisjudged = errors.New("a late row has other columns or conventions than the first ones, or the input changed while it was read")

func chunksOf(cutter *split.Cutter, r *rules, size int) iter.Seq2[split.Chunk, error] {
	return parallel.Generate(func(emit func(split.Chunk) bool) error {
		for {
			if chunk, err := cutter.Next(r.syntax, size); err != nil || !emit(chunk) || chunk.Last {
				return err
			}
		}
	})
}

// workers is enough to keep every core busy while the consumer has a chunk.
func workers() int { return 2*runtime.GOMAXPROCS(0) + 1 }

// textLoad parses the chunks of one file side by side, and takes in, in order, what they show.
type textLoad struct {
	*planner
	source *source
	parser atomic.Pointer[parser]
	chunks func() (chunkJob, error, bool)
	stop   func()
	// current is the chunk whose batch was given out last.
	current *parsed
	// lent holds its memory.
	lent   parquetio.Lease
	totals totals
}

func (p *planner) startText(ctx context.Context, s *source) (*textLoad, error) {
	cutter, r, err := s.openText(textMode{})
	if err != nil {
		return nil, err
	}
	if s.survey == nil {
		s.survey = newSurvey(r)
	}
	s.survey.rules = r
	l := &textLoad{planner: p, source: s}
	l.replan()
	l.chunks, l.stop = iter.Pull2(parallel.Map(ctx, workers(), l.cut(cutter, r), func(_ context.Context, job chunkJob) (chunkJob, error) {
		job.parsed = l.parse(job)
		return job, nil
	}))
	return l, nil
}

// chunkJob is a chunk on its way.
type chunkJob struct {
	chunk  split.Chunk
	parsed *parsed
	// spent holds the text of earlier chunks, and own the batch if its memory is reused.
	spent, own *parquetio.Lease
}

func (l *textLoad) cut(cutter *split.Cutter, r *rules) iter.Seq2[chunkJob, error] {
	size, held, spent := min(l.opts.chunkBytes(), l.parser.Load().largestChunk()), new(parquetio.Lease), new(parquetio.Lease)
	cutter.Allocate = func(size int) []byte {
		spent.Adopt(held)
		return parquetio.Lend[byte](held, size)
	}
	return func(yield func(chunkJob, error) bool) {
		for chunk, err := range chunksOf(cutter, r, size) {
			job := chunkJob{chunk: chunk, spent: new(parquetio.Lease)}
			if job.spent.Adopt(spent); l.opts.ReuseMemory {
				job.own = new(parquetio.Lease)
			}
			if !yield(job, err) {
				return
			}
		}
	}
}

func (l *textLoad) parse(job chunkJob) *parsed {
	p := l.parser.Load().parse(job.chunk, job.own)
	if p.parser.csv != nil && p.parser.dialect.looksForTotals() {
		p.sums = sumsOf(p.parser.columns, p.batch.Columns())
	}
	return p
}

func (l *textLoad) replan() {
	l.source.survey.hold(func(e *evidence) bool { return e.common.isDeclared() })
	l.parser.Store(l.newParser(l.source.survey, l.columns))
}

func (l *textLoad) next() (arrow.RecordBatch, error) {
	for {
		job, err, more := l.chunks()
		if err != nil || !more {
			return nil, err
		}
		p, err := l.accept(job)
		if err != nil {
			return nil, err
		}
		if len(p.starts) > 0 {
			l.lent.End()
			job.spent.End()
			l.lent.Adopt(job.own)
			l.current = p
			return p.batch, nil
		}
	}
}

// accept returns a chunk as all that is known by its end reads it.
func (l *textLoad) accept(job chunkJob) (*parsed, error) {
	p := job.parsed
	if len(p.news.columns) > 0 && !l.source.surveyedAll {
		if err := l.takeNews(p.news); err != nil {
			return nil, err
		}
	}
	if !slices.EqualFunc(p.parser.plans, l.parser.Load().plans, func(a, b columnPlan) bool { return a.spelling == b.spelling }) {
		p = l.parse(job)
	}
	if p.firstBlank > 0 && !l.source.hasBlankRows {
		l.source.noteBlankRow(p.firstBlank)
	}
	if l.totals.add(p); p.chunk.Last && p.sums != nil {
		if err := l.totals.check(); err != nil {
			return nil, err
		}
	}
	err := p.firstFault()
	if err != nil && l.mayRestart && !l.source.surveyedAll && (errors.As(err, new(doubt)) || errors.Is(err, split.ErrMayBeEscaped)) {
		return nil, errMisjudged
	}
	if err == nil && p.chunk.Last {
		err = l.source.survey.checkNullWords(l.columns)
	}
	return p, err
}

// takeNews fails if the rows that have been given out would now be read otherwise.
func (l *textLoad) takeNews(news *survey) error {
	v := l.source.survey
	before := v.conventions()
	v.merge(news)
	for i, settled := range v.conventions()[:len(before)] {
		if before[i]&^settled != 0 && !v.columns[i].common.isText() {
			return errMisjudged
		}
	}
	if err := l.addSurvey(v); err != nil {
		return err
	}
	if !meta.SameTypes(l.columns, l.inferColumns()) {
		return errMisjudged
	}
	l.replan()
	return nil
}
