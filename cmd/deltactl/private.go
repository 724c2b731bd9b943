package main

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/fileperm"
	"github.com/delta/delta/internal/input"
	"github.com/delta/delta/internal/prune"
)

// limitOfInput returns how open a copy of some input may be. A pipe does not say.
func limitOfInput(paths []string, stdin io.Reader) (limit fileperm.Limit) {
	files, _ := input.Expand(paths, func(string, ...any) {}) // reading them meets any error again
	for _, path := range slices.Concat(paths, files) {
		if info, err := statInput(path, stdin); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			limit = limit.And(fileperm.OfInfo(info))
		}
	}
	return limit.Elsewhere()
}

// keepNewTablePrivate makes a table that is yet to be created no more open than its first input.
func (a *app) keepNewTablePrivate(table *deltalog.Table, paths []string) {
	bridge.Committer(table).Log.KeepWithin(limitOfInput(paths, a.stdin))
}

// limitOfLog returns how open a copy of what a table's log says may be. A snapshot must have been read.
func limitOfLog(table *deltalog.Table) fileperm.Limit {
	log := bridge.Committer(table).Log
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
	source := bridge.Snapshot(snapshot)
	if a.outputFile == nil || !source.Log.Paths.OnDisk() {
		return nil
	}
	predicate, err := bridge.Expr(deltalog.SQL(where), time.Now())
	if err != nil {
		return err
	}
	filter, err := prune.New(source.Table, predicate)
	if err != nil {
		return err
	}
	var limit fileperm.Limit
	query := filter.Query(nil)
	query.Passing = true
	for file, err := range source.Files(ctx, query) {
		if err != nil {
			return err
		}
		limit = limit.And(source.Log.Paths.Limit(file.Path))
	}
	return a.outputFile.Restrict(limit.Elsewhere())
}

// keepAsPrivateAsHistory restricts the output file by the log and all the data files that it knows.
func (a *app) keepAsPrivateAsHistory(ctx context.Context, table *deltalog.Table) error {
	log := bridge.Committer(table).Log
	if a.outputFile == nil || !log.Paths.OnDisk() {
		return nil
	}
	latest, err := log.Latest(ctx)
	if err != nil {
		return err
	}
	limit := limitOfLog(table)
	if err := latest.EachKnownFile(ctx, func(path string, _ *actions.Remove) { limit = limit.And(log.Paths.Limit(path)) }); err != nil {
		return err
	}
	return a.outputFile.Restrict(limit.Elsewhere())
}
