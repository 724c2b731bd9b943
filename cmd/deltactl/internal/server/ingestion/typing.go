package ingestion

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/internal/log/state"
)

const maxWarnings = 10

// plannedLines reads JSON Lines for one schema.
type plannedLines struct {
	schema string
	*input.CleanLines
}

func (f *feed) linesFor(ctx context.Context, known *state.Snapshot) *plannedLines {
	lines := f.lines.Load()
	if lines == nil || lines.schema != known.Metadata.SchemaString {
		lines = &plannedLines{known.Metadata.SchemaString, input.NewCleanLines(context.WithoutCancel(ctx), known.OpenSchema())}
		f.lines.Store(lines)
	}
	return lines
}

func (s *service) typeRows(ctx context.Context, f *feed, r *request, known *state.Snapshot, held *lease) (rows arrow.RecordBatch, warnings []string, err error) {
	s.decoders <- struct{}{}
	defer func() { <-s.decoders }()
	if withoutRows := held.used; r.format == input.JSONLines && !r.hasDialect {
		if rows = f.linesFor(ctx, known).Read(r.body, held.reserve); rows != nil {
			return rows, nil, nil
		}
		held.used = withoutRows
	}
	warn := func(format string, args ...any) {
		if len(warnings) < maxWarnings {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	rows, err = input.ReadBody(ctx, r.body, input.Options{Format: r.format, Dialect: r.dialect, Table: known.OpenSchema(), Warn: warn}, held.reserve)
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*door.Error)) {
		err = badRows.errorf("%.2000s%s", err.Error(), r.hints(err.Error()))
	}
	return rows, warnings, err
}

// hints adds to a refusal that was worded for deltactl append.
func (r *request) hints(refusal string) (text string) {
	if strings.Contains(refusal, " --") {
		text += ". Over HTTP, a flag about the text is a query parameter, the encoding is the charset of Content-Type, and no request adds a column"
	}
	if r.format == input.CSV && !bytes.ContainsAny(r.body, "\r\n") {
		text += ". The body has no line end: curl keeps those only with --data-binary"
	}
	return text
}
