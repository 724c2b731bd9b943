package retention

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// OrphanRule says whether a Delta writer could have left a file that the log does not name.
type OrphanRule struct {
	table *state.Snapshot
	// began is the earliest time at which a writer of the table may have been at work.
	began time.Time
	// heldPlainOutput says that the root has the mark of a Spark or Hadoop job, which no Delta writer leaves.
	heldPlainOutput bool
}

// JobMark is the file that a plain Spark or Hadoop job leaves in its output.
const JobMark = "_SUCCESS"

// NewOrphanRule takes the time of the oldest file that the log knows, if there is one.
func NewOrphanRule(table *state.Snapshot, oldestLogged time.Time, hasJobMark bool) OrphanRule {
	rule := OrphanRule{table: table, began: oldestLogged, heldPlainOutput: hasJobMark}
	if created := table.Metadata.CreatedTime; created != nil && (rule.began.IsZero() || *created < rule.began.UnixMilli()) {
		rule.began = time.UnixMilli(*created)
	}
	// Files that one write makes, and the clocks of stores, lie a little apart.
	rule.began = rule.began.Add(-time.Minute)
	return rule
}

// IsCertain reports whether a file is an orphan by its name and place alone.
func (r OrphanRule) IsCertain(name string) bool {
	return datafile.NamedByUs(name) && r.hasWritersName(name)
}

// IsOrphan looks into a file whose name leaves doubt, as Spark names plain Parquet files as it names a table's.
func (r OrphanRule) IsOrphan(ctx context.Context, file logstore.Object) (bool, error) {
	if certain := r.IsCertain(file.Name); certain || !r.hasWritersName(file.Name) {
		return certain, nil
	}
	store := r.table.Log.Store
	parquet, err := storeio.OpenParquet(ctx, store, file.Name, file.Size, parquetio.NoMapping, nil)
	switch {
	case storeio.IsOutage(err) || ctx.Err() != nil:
		return false, cmp.Or(ctx.Err(), err)
	case err != nil:
		return isUnfinished(ctx, store, file)
	case datafile.IsBareUUID(file.Name) && !kernelWriter.MatchString(parquet.CreatedBy()):
		return false, nil
	case strings.HasPrefix(parquet.CreatedBy(), "delta-"):
		return true, nil
	}
	columns, err := parquet.Schema()
	return err == nil && r.couldHave(columns) && !r.heldPlainOutput && !file.ModTime.Before(r.began), nil
}

// kernelWriter matches the libraries of the Delta kernels, which name a file by a
// bare UUID. So do DuckDB, Polars and people, for plain Parquet.
var kernelWriter = regexp.MustCompile(`^parquet-(mr|rs) `)

// isUnfinished reports whether a file lacks the end of a Parquet file, plain or encrypted.
func isUnfinished(ctx context.Context, store logstore.Store, file logstore.Object) (bool, error) {
	end := make([]byte, min(file.Size, int64(len("PAR1"))))
	err := storeio.ReadAt(ctx, store, file.Name, end, file.Size-int64(len(end)))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil // another vacuum was quicker
	}
	return !bytes.HasPrefix(end, []byte("PAR")), err
}

// couldHave reports whether a data file of the table could have some columns. Hidden ones start with an underscore.
func (r OrphanRule) couldHave(columns schema.Schema) bool {
	return !slices.ContainsFunc(columns, func(column schema.Field) bool {
		return !strings.HasPrefix(column.Name, "_") && !slices.ContainsFunc(r.table.Schema, func(field schema.Field) bool {
			return strings.EqualFold(r.table.PhysicalName(field), column.Name)
		})
	})
}

func (r OrphanRule) hasWritersName(name string) bool {
	dirs := strings.Split(strings.TrimPrefix(name, datafile.ChangeDir+"/"), "/")
	dirs = dirs[:len(dirs)-1]
	inPartition := !slices.ContainsFunc(dirs, func(dir string) bool { return !IsPartitionDir(r.table, dir) })
	return datafile.NamedByAWriter(name) && (inPartition || len(dirs) == 1 && r.isRandomPrefix(dirs[0], name)) && !r.table.Log.Paths.BehindLink(name)
}

var alphanumeric = regexp.MustCompile(`^[0-9A-Za-z]+$`)

func (r OrphanRule) isRandomPrefix(dir, name string) bool {
	table := r.table
	mayHaveOne := table.Properties.Bool(property.RandomPrefixes) || table.Mapping != parquetio.NoMapping ||
		datafile.IsVector(name) || len(table.Partitions) > 0 && datafile.NamedByUs(name)
	length := int(table.Properties.Int(property.PrefixLength))
	return mayHaveOne && alphanumeric.MatchString(dir) && (len(dir) == length || len(dir) == min(length, datafile.LongestPrefix))
}

// IsPartitionDir reports whether one segment of a name gives a value to a present or former partition column.
func IsPartitionDir(table *state.Snapshot, dir string) bool {
	column, _, hasValue := strings.Cut(dir, "=")
	column = storeio.DecodePath(column)
	if !hasValue {
		return false
	}
	return slices.Contains(table.FormerPartitions(), column) || slices.ContainsFunc(table.Partitions, func(position int) bool {
		field := table.Schema[position]
		return strings.EqualFold(field.Name, column) || table.PhysicalName(field) == column
	})
}
