package dml

import "github.com/delta/delta/internal/base/spill"

// joiner passes on small batches of one file as a larger one.
type joiner struct {
	most int
	pass func(*target, rowSet) error

	file    *target
	pieces  []spill.Rows
	origins []int64
	bytes   int64
}

func (j *joiner) add(file *target, rows rowSet, bytes int64) error {
	if j.most == 0 {
		return j.pass(file, rows)
	}
	if file != j.file || len(j.origins)+rows.len() > j.most || j.bytes+bytes > pairBytes {
		if err := j.flush(); err != nil {
			return err
		}
	}
	j.pieces, j.origins = append(j.pieces, spill.Rows{Columns: rows.columns, Len: rows.len()}), append(j.origins, rows.origins...)
	j.file, j.bytes = file, j.bytes+bytes
	return nil
}

func (j *joiner) flush() (err error) {
	pieces, origins := j.pieces, j.origins
	if j.pieces, j.origins, j.bytes = nil, nil, 0; len(pieces) == 0 {
		return nil
	}
	joined := pieces[0]
	if len(pieces) > 1 {
		if joined, err = join(pieces...); err != nil {
			return err
		}
	}
	return j.pass(j.file, rowSet{columns: joined.Columns, origins: origins})
}
