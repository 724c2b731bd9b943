package vacuum

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/datafile"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/property"
	"github.com/delta/delta/internal/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// orphanRule says whether a Delta writer could have left a file that the log does not name.
type orphanRule struct {
	table *state.Snapshot
	// began is the earliest time at which a writer of the table may have been at work.
	began time.Time
}

func newOrphanRule(table *state.Snapshot, oldestLogged time.Time) orphanRule {
	rule := orphanRule{table: table, began: oldestLogged}
	if created := table.Metadata.CreatedTime; created != nil && (oldestLogged.IsZero() || *created < oldestLogged.UnixMilli()) {
		rule.began = time.UnixMilli(*created)
	}
	// Files that one write makes, and the clocks of stores, lie a little apart.
	rule.began = rule.began.Add(-time.Minute)
	return rule
}

// isCertain reports whether a file is an orphan by its name, place and time alone.
func (r orphanRule) isCertain(file logstore.Object) bool {
	return r.hasWritersName(file.Name) && !file.ModTime.Before(r.began)
}

func (r orphanRule) isOrphan(ctx context.Context, file logstore.Object) (bool, error) {
	if certain := r.isCertain(file); certain || !r.hasWritersName(file.Name) {
		return certain, nil
	}
	// Spark names plain Parquet files as it names a table's, so one that is whole and
	// older than the table may have been there first. Some writers write only tables.
	parquet, err := storeio.OpenParquet(ctx, r.table.Log.Store, file.Name, file.Size, parquetio.NoMapping, nil)
	if storeio.IsOutage(err) || ctx.Err() != nil {
		return false, cmp.Or(ctx.Err(), err)
	}
	return err != nil || strings.HasPrefix(parquet.CreatedBy(), "delta-"), nil
}

func (r orphanRule) hasWritersName(name string) bool {
	dirs := strings.Split(strings.TrimPrefix(name, datafile.ChangeDir+"/"), "/")
	dirs = dirs[:len(dirs)-1]
	inPartition := !slices.ContainsFunc(dirs, func(dir string) bool { return !isPartitionDir(r.table, dir) })
	return datafile.NamedByAWriter(name) && (inPartition || len(dirs) == 1 && r.isRandomPrefix(dirs[0], name)) && !r.table.Log.Paths.BehindLink(name)
}

var alphanumeric = regexp.MustCompile(`^[0-9A-Za-z]+$`)

func (r orphanRule) isRandomPrefix(dir, name string) bool {
	table := r.table
	mayHaveOne := table.Properties.Bool(property.RandomPrefixes) || table.Mapping != parquetio.NoMapping ||
		datafile.IsVector(name) || len(table.Partitions) > 0 && datafile.NamedByUs(name)
	length := int(table.Properties.Int(property.PrefixLength))
	return mayHaveOne && alphanumeric.MatchString(dir) && (len(dir) == length || len(dir) == min(length, datafile.LongestPrefix))
}

func isPartitionDir(table *state.Snapshot, dir string) bool {
	column, _, hasValue := strings.Cut(dir, "=")
	column = storeio.DecodePath(column)
	return hasValue && slices.ContainsFunc(table.Partitions, func(position int) bool {
		field := table.Schema[position]
		return strings.EqualFold(field.Name, column) || table.PhysicalName(field) == column
	})
}
