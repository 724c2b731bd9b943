package metastore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/log/state"
)

const (
	// versionKey is the version that the entry describes. Spark and Athena set it too.
	versionKey = "delta.lastUpdateVersion"
	// refusedKey is the checksum of a definition that the service would not take, so that it is not offered again.
	refusedKey = "deltactl.refusedColumns"
	// maxParameterBytes is the limit of older metastores, to which Spark keeps as well.
	maxParameterBytes = 4000
)

// placeholder is the column that Spark writes, and that every engine knows to pass over.
var placeholder = Column{Name: "col", Type: "array<string>", Comment: "from deserializer"}

// Style is how one service's entries differ from the other's.
type Style struct {
	// Parameters are added to a new entry.
	Parameters map[string]string
	// PartitionKeys says that partition columns are listed apart. Otherwise an entry's keys stay as they are.
	PartitionKeys bool
	// MakesFolder says that the service makes a new entry's folder, and deletes it if the create fails.
	MakesFolder bool
	// MaxType and MaxTableComment are in bytes.
	MaxType, MaxTableComment int
}

// write stores old as it should be for a version, without columns if the service refuses them.
func (s Style) write(old Record, version *state.Snapshot, store func(next Record) error) error {
	next := s.describe(old, version)
	err := store(next)
	if !errors.Is(err, ErrUnfit) || next.Parameters[refusedKey] != "" {
		return err
	}
	old.Parameters = maps.Clone(old.Parameters)
	old.Parameters[refusedKey] = definitionSum(version)
	return store(s.describe(old, version))
}

// describe returns old as it should be for a version.
func (s Style) describe(old Record, version *state.Snapshot) Record {
	next := old
	next.Parameters = maps.Clone(old.Parameters)
	next.Parameters[versionKey] = strconv.FormatInt(version.Version, 10)
	next.Columns = []Column{placeholder}
	if s.PartitionKeys {
		next.PartitionKeys = nil
	}
	if old.Parameters[refusedKey] == definitionSum(version) {
		setSparkSchema(next.Parameters, "", nil)
		setAside(next.Parameters, commentsOf(old).byOthers(version.Schema))
		return next
	}
	delete(next.Parameters, refusedKey)
	setSparkSchema(next.Parameters, version.Metadata.SchemaString, version.Metadata.PartitionColumns)

	comments := commentsOf(old)
	next.Comment = comments.choose("", oneLine(version.Metadata.Description, s.MaxTableComment))
	if columns, fit := s.columns(version.Schema, comments); !fit {
		setAside(next.Parameters, comments.byOthers(version.Schema))
	} else {
		setAside(next.Parameters, nil)
		if s.PartitionKeys {
			for _, position := range version.Partitions {
				next.PartitionKeys = append(next.PartitionKeys, columns[position])
			}
		}
		next.Columns = slices.DeleteFunc(columns, func(column Column) bool {
			return slices.ContainsFunc(next.PartitionKeys, func(key Column) bool { return strings.EqualFold(key.Name, column.Name) })
		})
	}
	comments.noteIn(next.Parameters)
	return next
}

// isCurrent reports whether an entry needs no change for a version.
func (s Style) isCurrent(record Record, version *state.Snapshot) bool {
	next := s.describe(record, version)
	return record.Comment == next.Comment && sameColumns(record.Columns, next.Columns) && sameColumns(record.PartitionKeys, next.PartitionKeys) &&
		maps.Equal(sparkParameters(record.Parameters), sparkParameters(next.Parameters))
}

// claimsNothing reports whether an entry is true of every version, as Spark's are by default.
func (r Record) claimsNothing() bool {
	return (len(r.Columns) == 0 || isPlaceholder(r.Columns)) && len(r.PartitionKeys) == 0 && !hasSparkSchema(r.Parameters)
}

func isPlaceholder(columns []Column) bool {
	return len(columns) == 1 && columns[0].Name == placeholder.Name && columns[0].Type == placeholder.Type &&
		(columns[0].Comment == "" || columns[0].Comment == placeholder.Comment)
}

func sameColumns(a, b []Column) bool {
	return isPlaceholder(a) && isPlaceholder(b) || slices.EqualFunc(a, b, func(x, y Column) bool {
		return strings.EqualFold(x.Name, y.Name) && strings.EqualFold(x.Type, y.Type) && x.Comment == y.Comment
	})
}

func definitionSum(version *state.Snapshot) string {
	return checksum(version.Metadata.SchemaString, version.Metadata.Description, strings.Join(version.Metadata.PartitionColumns, ","))
}

func checksum(texts ...string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(strings.Join(texts, "\x00"))))
}
