package main

import (
	"context"
	"fmt"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/engine"
)

// limitOfInput returns how open a copy of some input may be. A pipe does not say.
func (a *app) limitOfInput(ctx context.Context, paths []string) (limit fileperm.Limit, _ error) {
	for _, path := range a.expandQuietly(ctx, paths) {
		if info, err := statInput(path, a.stdin); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			limit = limit.And(fileperm.OfInfo(info))
		} else if a.places.IsTable(path) {
			ofTable, err := a.limitOfTable(ctx, path)
			if err != nil {
				return limit, fmt.Errorf("%s: %w", path, err)
			}
			limit = limit.And(ofTable)
		}
	}
	return limit.Elsewhere(), nil
}

func (a *app) limitOfTable(ctx context.Context, name string) (fileperm.Limit, error) {
	snapshot, err := a.places.Table(name)
	if err != nil {
		return fileperm.Limit{}, err
	}
	log := (*engine.Snapshot)(snapshot).State().Log
	limit, err := (*engine.Snapshot)(snapshot).LimitOfRows(ctx, engine.Expr{})
	return limit.And(log.Limit()).And(log.Paths.RootLimit()), err
}

// keepNewTablePrivate makes a table that is yet to be created no more open than its first input.
func (a *app) keepNewTablePrivate(ctx context.Context, table *deltalog.Table, paths []string) error {
	limit, err := a.limitOfInput(ctx, paths)
	(*engine.Table)(table).Log().KeepWithin(limit)
	return err
}

// limitOfLog returns how open a copy of what a table's log says may be. A snapshot must have been read.
func limitOfLog(table *deltalog.Table) fileperm.Limit {
	log := (*engine.Table)(table).Log()
	return log.Limit().And(log.Paths.RootLimit()).Elsewhere()
}

// keepAsPrivateAsLog restricts the output file, if there is one.
func (a *app) keepAsPrivateAsLog(table *deltalog.Table) error {
	if a.outputFile == nil {
		return nil
	}
	return a.outputFile.Restrict(limitOfLog(table))
}

// keepAsPrivateAsRows restricts the output file by the data files that may match a predicate.
func (a *app) keepAsPrivateAsRows(ctx context.Context, snapshot *deltalog.Snapshot, where string) error {
	if a.outputFile == nil {
		return nil
	}
	limit, err := (*engine.Snapshot)(snapshot).LimitOfRows(ctx, engine.ParseExpr(where))
	if err != nil {
		return err
	}
	return a.outputFile.Restrict(limit.Elsewhere())
}

// keepAsPrivateAsHistory restricts the output file by the log and all the data files that it knows.
func (a *app) keepAsPrivateAsHistory(ctx context.Context, table *deltalog.Table) error {
	if a.outputFile == nil {
		return nil
	}
	latest, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	limit, err := (*engine.Snapshot)(latest).LimitOfHistory(ctx)
	if err != nil {
		return err
	}
	return a.outputFile.Restrict(limitOfLog(table).And(limit).Elsewhere())
}
