package hive

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/metastore"
	"github.com/delta/delta/internal/catalog/metastore/wire"
)

// changedAtKey is the second of an entry's last change. The server renews it only for a client that leaves it out.
const changedAtKey = "transient_lastDdlTime"

func (s service) replace(ctx context.Context, name catalog.Name, table wire.Struct, next metastore.Record) error {
	failure := s.alterInSteps(ctx, name, table, next)
	if failure == nil || errors.Is(failure, metastore.ErrChanged) {
		return failure
	}
	// Only the entry can tell: a reply may be lost, and a lost race may show as a fault of Hive's database.
	now, err := s.Get(ctx, name)
	switch {
	case errors.Is(err, errs.ErrNoTable):
		return err
	case err == nil && now.Parameters[changedAtKey] != table.Dictionary(tableParameters)[changedAtKey]:
		return metastore.ErrChanged
	}
	return failure
}

func (s service) alterInSteps(ctx context.Context, name catalog.Name, table wire.Struct, next metastore.Record) error {
	_, err := s.alter(ctx, name, table, next)
	if !thrown(err).says("types incompatible with the existing columns") {
		return err
	}
	// Hive compares types by position, for the sake of files that are read so. To drop, move
	// or widen a column of ours, it and those after it are taken away and then added again.
	old := recordOf(table).Columns
	kept := 0
	for kept < min(len(old), len(next.Columns)) && old[kept].Type == next.Columns[kept].Type {
		kept++
	}
	if table, err = s.alter(ctx, name, table, next.Shortened(kept)); err == nil {
		_, err = s.alter(ctx, name, table, next)
	}
	return err
}

// alter returns the table as it is then stored. Hive 2.3.10 and 4 refuse if it has changed since it was read.
func (s service) alter(ctx context.Context, name catalog.Name, table wire.Struct, next metastore.Record) (wire.Struct, error) {
	environment := map[string]string{noStatistics: "true"}
	changedAt, isKnown := table.Dictionary(tableParameters)[changedAtKey]
	if isKnown {
		environment["expected_parameter_key"], environment["expected_parameter_value"] = changedAtKey, changedAt
	}
	// The value must differ even within a second.
	second, _ := strconv.ParseInt(changedAt, 10, 64)
	table = described(table, next)
	parameters := table.Dictionary(tableParameters)
	parameters[changedAtKey] = strconv.FormatInt(max(time.Now().Unix(), second+1), 10)
	table[tableParameters] = wire.MapOf(parameters)
	_, err := s.call(ctx, alterTable, wire.Struct{1: name.Schema, 2: name.Table, 3: table, 4: wire.Struct{1: wire.MapOf(environment)}})
	return table, needing(err, "alter the table", name)
}
