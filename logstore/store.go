// Package logstore stores the files of a table and decides who wins a commit.
// It knows bytes and put-if-absent, and nothing of what the files mean.
//
// Local disks and memory are built in. Importing a subpackage such as
// logstore/s3 adds its URL schemes to [Open].
package logstore

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/delta/delta/internal/base/errs"
)

// Store holds the files under one root. Names are relative to that root,
// separated by slashes and not escaped; one that would leave it is refused.
// A Store is safe for concurrent use, and a read sees every finished write.
//
// No method will be added: later abilities come as optional interfaces.
type Store interface {
	// URL names the root, without a trailing slash, escaping or credentials:
	// "s3://lake/events", "file:///data/events".
	URL() string

	// Get reads length bytes from offset, or fewer if the file ends first. A
	// negative length reads to the end. A missing file gives fs.ErrNotExist.
	Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)

	// Stat describes one file. A missing file gives fs.ErrNotExist.
	Stat(ctx context.Context, name string) (Object, error)

	// Create durably publishes all of data, or nothing, unless name is taken.
	// Of racing calls exactly one succeeds, and the others get fs.ErrExist. A
	// call that repeated its own request may get fs.ErrExist too. After
	// ErrRejected, nothing was or will be written. After any other error the
	// file may exist, or may still come to exist.
	Create(ctx context.Context, name string, data []byte) error

	// Put durably publishes all of r, or nothing, replacing any file of that name.
	Put(ctx context.Context, name string, r io.Reader) error

	// List yields files, in no promised order. A missing directory is empty.
	List(ctx context.Context, opts ListOptions) iter.Seq2[Object, error]

	// Delete removes files. A missing file is no error.
	Delete(ctx context.Context, names ...string) error
}

// Object describes a file, or a directory in a listing that is not recursive.
type Object struct {
	// Name is relative to the store's root, without a trailing slash.
	Name    string
	Size    int64
	ModTime time.Time
	IsDir   bool
}

// ListOptions selects what List yields.
type ListOptions struct {
	// Dir is the directory to list, without a trailing slash; "" is the root.
	Dir string
	// After leaves out the names that do not sort after it, byte by byte. Like
	// them, it is relative to the root.
	After string
	// Recursive yields the files at every depth, and no directories.
	Recursive bool
}

// ErrRejected marks a write that certainly did not happen and never will, such
// as one without permission, or one that was never sent.
var ErrRejected = errs.ErrRejected
