package input

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// CleanLines is a quick way round ReadBody for JSON Lines in which every cell is clean. As those
// show nothing, they need no survey, and one plan serves all the bodies of a table. It is safe for concurrent use.
type CleanLines struct {
	table   schema.Schema
	parsers map[split.JSON]*parser
}

// NewCleanLines plans for a table, with the default Options.
func NewCleanLines(ctx context.Context, table schema.Schema) *CleanLines {
	c := &CleanLines{table: table, parsers: map[split.JSON]*parser{}}
	for syntax, blank := range map[split.JSON]string{{}: "{}", {Lines: true}: "{}\n"} {
		opts := Options{Table: table, Format: JSONLines}
		s := &source{format: JSONLines, opts: opts, warner: ignoreWarning, origin: origin{ctx: ctx, body: &body{content: []byte(blank)}}}
		if p := newPlanner(opts); p.plan(ctx, []*source{s}) == nil && !p.isOpen(s.survey.rules) {
			c.parsers[syntax] = p.newParser(s.survey, p.columns)
		}
	}
	return c
}

// Read returns what ReadBody would, or nil if it takes ReadBody to tell.
func (c *CleanLines) Read(content []byte, reserve func(bytes int64) error) arrow.RecordBatch {
	cutter := split.CutterOf(content)
	p := c.parsers[cutter.SettleJSON(false)]
	if p == nil || len(content) > chunkSize {
		return nil
	}
	chunk := cutter.Take(len(content))
	if reserve(textBytes(chunk, bytes.Count(content, []byte("{")), c.table)) != nil {
		return nil
	}
	if done := p.parse(chunk, nil); len(done.faults)+len(done.news.columns) == 0 {
		return done.batch
	}
	return nil
}
