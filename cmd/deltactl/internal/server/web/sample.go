package web

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/values"
)

const (
	sampleRows    = 20
	sampleColumns = 50
	maxCellBytes  = 256
)

type rowSample struct {
	Version    int64    `json:"version"`
	Columns    []column `json:"columns"`
	NumColumns int      `json:"numColumns"`
	// Rows has each cell as text, which JavaScript cannot round, or null.
	Rows [][]*string `json:"rows"`
}

func (a *api) sample(ctx context.Context, _ *door.Call, table *deltalog.Table) (any, error) {
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	fields := firstOf(snapshot.Schema(), sampleColumns)
	sample := rowSample{Version: snapshot.Version(), Columns: columnsOf(fields), NumColumns: len(snapshot.Schema()), Rows: [][]*string{}}
	options := &deltalog.ScanOptions{Limit: sampleRows, ReuseMemory: true}
	for _, field := range fields {
		options.Columns = append(options.Columns, schema.QuoteName(field.Name))
	}
	scanner, err := snapshot.Scan(ctx, options)
	if err != nil {
		return nil, err
	}
	defer scanner.Release()
	for scanner.Next() {
		sample.Rows = append(sample.Rows, spellRows(fields, scanner.RecordBatch())...)
	}
	return sample, scanner.Err()
}

func spellRows(fields []schema.Field, batch arrow.RecordBatch) [][]*string {
	rows := make([][]*string, batch.NumRows())
	for row := range rows {
		rows[row] = make([]*string, len(fields))
	}
	var text []byte
	for i, field := range fields {
		if field.Type.Kind == schema.Void {
			continue
		}
		cells := batch.Column(i)
		spell := values.TextSpeller(field.Type, cells)
		for row := range rows {
			if cells.IsValid(row) {
				text = spell(text[:0], row)
				rows[row][i] = new(clip(text, maxCellBytes))
			}
		}
	}
	return rows
}
