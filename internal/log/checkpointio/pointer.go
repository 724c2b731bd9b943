package checkpointio

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// pointer is the content of _last_checkpoint.
type pointer struct {
	Version       *int64 `json:"version"`
	Size          int64  `json:"size"`
	SizeInBytes   int64  `json:"sizeInBytes"`
	NumOfAddFiles int64  `json:"numOfAddFiles"`
}

// LastVersion returns the version that _last_checkpoint names, or -1 if that
// file is absent or malformed. It is a hint: the checkpoint may be neither the
// newest nor there at all.
func LastVersion(ctx context.Context, store logstore.Store) (int64, error) {
	p, err := readPointer(ctx, store)
	return *p.Version, err
}

// LastWritten is LastVersion for a pointer that has the size of its checkpoint in
// bytes, and so was made from a checkpoint that existed.
func LastWritten(ctx context.Context, store logstore.Store) (int64, error) {
	p, err := readPointer(ctx, store)
	if p.SizeInBytes <= 0 {
		return -1, err
	}
	return *p.Version, err
}

// readPointer gives version -1 if there is no usable pointer.
func readPointer(ctx context.Context, store logstore.Store) (pointer, error) {
	var p pointer
	data, err := logstore.ReadAll(ctx, store, logfile.Pointer)
	if err == nil && errs.Decoding(func() error { return json.Unmarshal(data, &p) }) == nil && p.Version != nil && *p.Version >= 0 {
		return p, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return pointer{Version: new(int64(-1))}, err
}

func writePointer(ctx context.Context, store logstore.Store, p pointer) error {
	// A slow writer must not send readers back to an older checkpoint.
	if last, _ := LastVersion(ctx, store); last > *p.Version {
		if _, err := store.Stat(ctx, logfile.CommitName(last)); err == nil {
			return nil
		}
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return named(logfile.Pointer, store.Put(ctx, logfile.Pointer, bytes.NewReader(append(data, '\n'))))
}
