package exec

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/plan"
)

// Profile counts what each step of a run did. The zero value is ready.
type Profile struct{ steps map[plan.Node]*counts }

type counts struct {
	rows, spilled, settledFiles atomic.Int64
	scan                        *engine.ScanReport
	// sieved names the columns that the keys of a join have filtered.
	sieved []string
}

func (p *Profile) of(n plan.Node) *counts {
	if p == nil {
		return &counts{}
	}
	if p.steps == nil {
		p.steps = map[plan.Node]*counts{}
	}
	if p.steps[n] == nil {
		p.steps[n] = &counts{}
	}
	return p.steps[n]
}

// Note describes what a step did, once the run has ended.
func (p *Profile) Note(n plan.Node) string {
	c := p.steps[n]
	if c == nil {
		return "not run"
	}
	facts := []string{fmt.Sprintf("rows: %d", c.rows.Load())}
	if s := c.scan; s != nil {
		facts = append(facts, fmt.Sprintf("files read: %d of %d, row groups: %d of %d, rows tested: %d, bytes: %d",
			s.FilesAfterStats-s.FilesSkippedByIndex-c.settledFiles.Load(), s.Files, s.RowGroupsAfterBloom, s.RowGroups, s.RowsRead, s.BytesRead))
	}
	if settled := c.settledFiles.Load(); settled > 0 {
		facts = append(facts, fmt.Sprintf("files answered by the log: %d", settled))
	}
	if len(c.sieved) > 0 {
		facts = append(facts, "filtered by join keys: "+strings.Join(c.sieved, " and "))
	}
	if spilled := c.spilled.Load(); spilled > 0 {
		facts = append(facts, fmt.Sprintf("bytes spilled: %d", spilled))
	}
	return strings.Join(facts, ", ")
}

// Note describes what is planned for a step that has not been run.
func Note(n plan.Node) string {
	switch n := n.(type) {
	case *plan.Aggregate:
		if summarizedScan(n) != nil {
			return "from the log, where that is exact"
		}
	case *plan.Join:
		if _, streamed := sidesOf(n); streamed.fate == dropped && len(n.Keys) > 0 {
			return "the keys that are held may filter the other side's scan"
		}
	}
	return ""
}
