package write

import (
	"errors"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"weak"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A reader that a failed write has drained looks like an empty one. Trying again with
// it would use up a batch id for no rows, or overwrite a table with nothing. Readers
// cannot be asked whether they have been read, so writes remember it.
var usedReaders sync.Map // of weak.Pointer[byte]

// isOneShot is true of Arrow's readers and of ours. A program's own may have been rewound.
func isOneShot(reader reflect.Type) bool {
	const ours = "github.com/delta/delta/deltalog"
	return strings.HasPrefix(reader.PkgPath(), "github.com/apache/arrow-go/") || reader.PkgPath() == ours || reader.PkgPath() == ours+"/rows"
}

var errUsedReader = errors.New("an earlier write has read from this reader, so rows would be missing: make a new one for each try")

// unused refuses a reader that a write has taken rows from. The caller must read the one that it returns.
func unused(rows array.RecordReader) (array.RecordReader, error) {
	value := reflect.ValueOf(rows)
	if value.Kind() != reflect.Pointer || value.IsNil() || !isOneShot(value.Type().Elem()) {
		return rows, nil
	}
	identity := (*byte)(value.UnsafePointer())
	if _, used := usedReaders.Load(weak.Make(identity)); used {
		return nil, errUsedReader
	}
	return &watchedReader{rows, identity}, nil
}

type watchedReader struct {
	array.RecordReader
	// identity is nil once the reader has been noted as used.
	identity *byte
}

func (r *watchedReader) Next() bool {
	more := r.RecordReader.Next()
	if more && r.identity != nil {
		key := weak.Make(r.identity)
		usedReaders.Store(key, struct{}{})
		runtime.AddCleanup(r.identity, func(key weak.Pointer[byte]) { usedReaders.Delete(key) }, key)
		r.identity = nil
	}
	return more
}
