// Package keyindex is the record index, which maps the hash of a key to rows of data files.
//
// An index is a set of parts. A part is an immutable file that knows every key of the data
// files that it lists, and says nothing of others. So no part depends on another, or on a
// version of the table, and any of them may be missing.
package keyindex

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
)

// Dir holds a folder for each of a table's indexes. Every engine's vacuum passes over it.
const Dir = "_record_index"

// The history's names for the commits that declare an index, and take that back.
const (
	CreateOperation = "CREATE INDEX"
	DropOperation   = "DROP INDEX"
)

// columnApp starts the id of the application that declares one column's index.
const columnApp = state.IndexApp + "."

// Index is the index of one column, under one definition of the table.
type Index struct {
	// App is the application id that declares it. Unlike a property, that conflicts with no writer.
	App string
	// Column is the column's name, or its physical name if it is gone.
	Column string
	// Unusable says why the column cannot have an index, if it cannot.
	Unusable error

	path []schema.Field
	// id stands for all that decides which hashes a data file gives.
	id digest
}

type digest [16]byte

func digestOf(content []byte) digest {
	sum := sha256.Sum256(content)
	return digest(sum[:])
}

// fileID tells a data file from another that has taken its name. A deletion vector leaves it as it is.
func fileID(log *state.Log, file *actions.Add) digest {
	content := binary.LittleEndian.AppendUint64(make([]byte, 0, 160), uint64(file.Size))
	content = binary.LittleEndian.AppendUint64(content, uint64(file.ModificationTime))
	return digestOf(append(content, log.Paths.Identity(file.Path)...))
}

func appOf(table *meta.Table, path []schema.Field) string {
	return columnApp + meta.PathName(table.PhysicalPath(path))
}

// On returns the index that a column has, or would have.
func On(table *meta.Table, path []schema.Field) *Index {
	x := &Index{App: appOf(table, path), Column: meta.PathName(schema.Schema(path).Names()), path: path}
	class, err := classOf(x.keyType())
	if x.Unusable = err; table.IsPartition(path[0].Name) {
		x.Unusable = errors.New("it is a partition column, by which files are skipped already")
	}
	content := []string{table.Metadata.ID, x.App, class}
	for i := 0; table.Mapping == parquetio.ByID && i < len(path); i++ {
		var id int64
		path[i].Lookup(meta.ColumnIDKey, &id)
		content = append(content, fmt.Sprint(id))
	}
	x.id = digestOf([]byte(strings.Join(content, "\x00")))
	return x
}

// classOf is the same for types whose equal values have the same hash.
func classOf(t schema.Type) (string, error) {
	switch t.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return "integer", nil
	case schema.Decimal:
		return fmt.Sprint("decimal ", t.Scale), nil
	case schema.String:
		if t.Collation != "" {
			return "", fmt.Errorf("under its collation, %s, unlike strings are equal", t.Collation)
		}
		return "string", nil
	case schema.Binary:
		return "binary", nil
	case schema.Date:
		return "date", nil
	case schema.Timestamp:
		return "timestamp", nil
	case schema.TimestampNTZ:
		return "timestamp_ntz", nil
	}
	return "", fmt.Errorf("it is %s, and a key is an integer, a decimal, a string, binary, a date or a timestamp", t)
}

func (x *Index) keyType() schema.Type { return x.path[len(x.path)-1].Type }

func (x *Index) dir() string { return Dir + "/" + hex.EncodeToString(x.id[:]) }

// IsDeclared reports whether a version asks for the index.
func (x *Index) IsDeclared(s *state.Snapshot) bool {
	_, declared := s.AppVersion(x.App)
	return declared
}

// Any reports whether a version asks for some index.
func Any(s *state.Snapshot) bool {
	_, declared := s.AppVersion(state.IndexApp)
	return declared
}

// Declared returns the indexes that a version asks for, also those that it cannot have.
func Declared(s *state.Snapshot) (indexes []*Index) {
	if !Any(s) {
		return nil
	}
	var apps []string
	for _, action := range s.Summary() {
		if txn := action.Txn; txn != nil && txn.Version != state.NoBatch && strings.HasPrefix(txn.AppID, columnApp) {
			apps = append(apps, txn.AppID)
		}
	}
	for path := range meta.Paths(s.Schema) {
		if i := slices.Index(apps, appOf(s.Table, path)); i >= 0 {
			indexes, apps = append(indexes, On(s.Table, slices.Clone(path))), slices.Delete(apps, i, i+1)
		}
	}
	for _, app := range apps {
		indexes = append(indexes, &Index{App: app, Column: strings.TrimPrefix(app, columnApp), Unusable: errors.New("the table no longer has the column")})
	}
	return indexes
}

// Declaration returns the actions that make a version ask for the index, or no longer.
func (x *Index) Declaration(s *state.Snapshot, wanted bool) []*actions.Txn {
	record := func(app string, isOn bool) *actions.Txn {
		if isOn {
			return &actions.Txn{AppID: app, Version: 1}
		}
		return &actions.Txn{AppID: app, Version: state.NoBatch}
	}
	hasOthers := slices.ContainsFunc(Declared(s), func(other *Index) bool { return other.App != x.App })
	return []*actions.Txn{record(state.IndexApp, wanted || hasOthers), record(x.App, wanted)}
}
