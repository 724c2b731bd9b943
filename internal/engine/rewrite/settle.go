package rewrite

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/storeio"
)

// settling is the columns that a transaction gives a type for their stand-in.
type settling struct {
	tx *commit.Txn
	// stored is the table's columns as old files hold them.
	stored schema.Schema
	// nulls has, by position, each such column with VOID for the stand-in.
	nulls map[int]schema.Type
}

// Settle writes anew the files that hold a stand-in for a type that the transaction
// gives, as other engines refuse a file of the wrong type even if it holds only nulls.
// The transaction must not remove files itself.
func Settle(ctx context.Context, tx *commit.Txn) error {
	s := newSettling(tx)
	if len(s.nulls) == 0 {
		return nil
	}
	tx.ReadsRows = false // it depends on the files
	files, err := s.affected(ctx)
	if err != nil {
		return err
	}
	return replace(ctx, tx, files, s.stored, s.convert)
}

// CheckSettles is Settle for a transaction that removes every file. It only refuses
// another type for a stand-in that has come to hold text.
func CheckSettles(ctx context.Context, tx *commit.Txn) error {
	s := newSettling(tx)
	if len(s.nulls) == 0 {
		return nil
	}
	files, err := s.affected(ctx)
	if err != nil {
		return err
	}
	source, err := NewScan(tx.Stage, scan.Options{Columns: s.stored})
	if err != nil {
		return err
	}
	scanned := make([]scan.File, len(files))
	for i, add := range files {
		scanned[i].Add = add
	}
	for batch, err := range source.Read(ctx, parallel.Slice(scanned)) {
		if err == nil {
			err = s.convert(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func newSettling(tx *commit.Txn) settling {
	if !tx.Read.Exists() || tx.Table == tx.Read.Table {
		return settling{}
	}
	s := settling{tx: tx, stored: slices.Clone(tx.Table.Schema), nulls: map[int]schema.Type{}}
	for i, column := range tx.Table.Schema {
		if stored, nulls, found := tx.Table.Unsettled(column, tx.Read.Table); found {
			s.stored[i].Type, s.nulls[i] = stored, nulls
		}
	}
	return s
}

func (s settling) affected(ctx context.Context) ([]*actions.Add, error) {
	files := parallel.Map(ctx, storeio.Workers(s.tx.Read.Log.Store), s.tx.Files(ctx, &prune.Filter{}), s.ifAffected)
	return parallel.Collect(parallel.Filter(files, func(add *actions.Add) bool { return add != nil }))
}

// ifAffected returns nil for a file that lacks the columns.
func (s settling) ifAffected(ctx context.Context, add *actions.Add) (*actions.Add, error) {
	file, err := scan.OpenFooter(ctx, s.tx.Read.Log, add, s.tx.Table.Mapping)
	if err != nil {
		return nil, err
	}
	for i := range s.nulls {
		if holds, err := file.Holds(s.stored[i]); holds || err != nil {
			return add, err
		}
	}
	return nil, nil
}

func (s settling) convert(batch scan.Batch) (err error) {
	columns := batch.Columns
	for i, nulls := range s.nulls {
		column := s.tx.Table.Schema[i]
		if columns[i], err = expr.Convert(columns[i], s.stored[i].Type, nulls); err != nil {
			return fmt.Errorf("column %s cannot become %s, as text has been stored in it since it held only nulls: "+
				"declare it with alter set-type and STRING (alter.SetType in Go)", schema.QuoteName(column.Name), column.Type)
		}
		if columns[i], err = expr.Convert(columns[i], nulls, column.Type); err != nil {
			return err
		}
	}
	return nil
}

// Anew makes a transaction replace some files with ones of its own that hold the same rows.
func Anew(ctx context.Context, tx *commit.Txn, files []*actions.Add) error {
	return replace(ctx, tx, files, tx.Table.Schema, nil)
}

func replace(ctx context.Context, tx *commit.Txn, files []*actions.Add, stored schema.Schema, convert func(scan.Batch) error) error {
	// Each on its own, so that the rows keep their arrangement.
	copies := make([][]*actions.Add, len(files))
	err := parallel.Each(ctx, min(runtime.GOMAXPROCS(0), 4), len(files), func(ctx context.Context, i int) (err error) {
		copies[i], err = copyAs(ctx, tx.Stage, scan.File{Add: files[i]}, scan.Options{Columns: stored}, convert)
		return err
	})
	if err != nil {
		return err
	}
	for i, file := range files {
		for _, add := range copies[i] {
			add.DataChange = false
		}
		tx.Adds = append(tx.Adds, copies[i]...)
		tx.Remove(file, false)
	}
	return nil
}
