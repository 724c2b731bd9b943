package dml

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/internal/engine/commit"
)

func (m *merge) inserts(ctx context.Context, tx *commit.Txn, files []*target) (*output, error) {
	if err := noteDeletedKeys(ctx, tx, files, m.options.TempDir); err != nil || len(m.rules[notMatched]) == 0 {
		return nil, err
	}
	joined := roaring64.New()
	for _, file := range files {
		joined.Or(file.sources)
	}
	if m.inserted != nil && joined.Equals(m.insertedFor) {
		return m.inserted, nil
	}
	m.inserted.discard(ctx)
	m.inserted, m.insertedFor = newOutput(ctx, tx, nil, m.needsChanges()), joined
	for b, err := range m.source.blocks(m.source.everyColumn()...) {
		if err == nil {
			err = m.insertBlock(b)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.inserted, m.inserted.close()
}

func (m *merge) insertBlock(b block) (err error) {
	for start, step := 0, b.rowsAtOnce(); start < b.Len && err == nil; start += step {
		err = m.insertFrom(block{slice(b.Rows, start, min(start+step, b.Len)), b.first + int64(start)})
	}
	return err
}

func (m *merge) insertFrom(b block) error {
	records := make([]int64, b.Len)
	for i := range records {
		records[i] = b.first + int64(i)
	}
	rows := rowSet{columns: b.Columns, origins: records, records: records}
	return dispatch(m.rules[notMatched], rows.outside(m.insertedFor), func(r *rule, rows rowSet) error {
		made, err := r.insertedRows(rows)
		if err != nil {
			return rows.blame(err)
		}
		return m.inserted.insert(made, rows.len())
	})
}
