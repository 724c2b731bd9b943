package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"net/http"
	"strings"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/storepath"
)

const maxResumes = 3

// Reply is the start of a download.
type Reply struct {
	Body io.ReadCloser
	// Version tells this content from any other of the same name; "" if unknown.
	Version string
	// Ranged says that the reply had a Content-Range.
	Ranged bool
}

// Fetch requests count bytes from offset, or all the rest if count is 0.
type Fetch func(offset, count int64) (Reply, error)

// Get keeps the contract of Store.Get, with a body that carries on where a
// broken connection left it.
func Get(ctx context.Context, store logstore.Store, name string, offset, length int64, fetch Fetch) (io.ReadCloser, error) {
	if err := storepath.Check(name); err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, fmt.Errorf("read %s at offset %d: %w", name, offset, fs.ErrInvalid)
	}
	if length != 0 { // HTTP has no empty range
		d := &download{ctx: ctx, store: store, name: name, fetch: fetch, offset: offset, end: -1}
		if length > 0 && length <= math.MaxInt64-offset {
			d.end = offset + length
		}
		err := d.request()
		if err == nil {
			return d, nil
		}
		if StatusOf(err) != http.StatusRequestedRangeNotSatisfiable {
			return nil, Fail("read", store, name, err)
		}
	}
	// There is nothing to read, but the name may be missing or a directory's.
	if _, err := store.Stat(ctx, name); err != nil {
		return nil, err
	}
	return http.NoBody, nil
}

type download struct {
	ctx     context.Context
	store   logstore.Store
	name    string
	fetch   Fetch
	offset  int64 // of the next byte
	end     int64 // -1 for the end of the file
	reply   Reply
	resumes int
	err     error
}

func (d *download) request() error {
	count := max(d.end-d.offset, 0)
	reply, err := d.fetch(d.offset, count)
	switch {
	case err != nil:
		return err
	case d.resumes > 0 && reply.Version != d.reply.Version:
		err = errors.New("the file was replaced while it was being read")
	case (d.offset > 0 || count > 0) && !reply.Ranged && !isEmpty(reply.Body):
		err = errors.New("the endpoint ignores the Range header")
	default:
		d.reply = reply
		return nil
	}
	_ = reply.Body.Close()
	return err
}

func isEmpty(body io.Reader) bool {
	_, err := io.ReadFull(body, make([]byte, 1))
	return errors.Is(err, io.EOF)
}

func (d *download) Read(p []byte) (int, error) {
	for d.err == nil {
		n, err := d.reply.Body.Read(p)
		d.offset += int64(n)
		if err == nil || errors.Is(err, io.EOF) {
			return n, err
		}
		if d.offset == d.end {
			return n, io.EOF
		}
		d.err = Fail("read", d.store, d.name, d.resume(err))
		if n > 0 {
			return n, d.err
		}
	}
	return 0, d.err
}

func (d *download) resume(cause error) error {
	// Without a version, the rest might come from another file of that name.
	if d.resumes == maxResumes || d.reply.Version == "" || d.ctx.Err() != nil {
		return NoReply("the store", cause)
	}
	d.resumes++
	_ = d.reply.Body.Close()
	return d.request()
}

func (d *download) Close() error { return d.reply.Body.Close() }

// Page requests the part of a listing that starts at token. Its objects are
// named by their keys, and next is "" after the last page.
type Page func(token string) (objects []logstore.Object, next string, err error)

// List keeps the contract of Store.List for a store whose keys start with root.
func List(store logstore.Store, root string, opts logstore.ListOptions, page Page) iter.Seq2[logstore.Object, error] {
	return func(yield func(logstore.Object, error) bool) {
		if err := storepath.CheckDir(opts.Dir); err != nil {
			yield(logstore.Object{}, err)
			return
		}
		for token, more := "", true; more; more = token != "" {
			objects, next, err := page(token)
			if err != nil {
				yield(logstore.Object{}, Fail("list", store, opts.Dir, err))
				return
			}
			for _, object := range objects {
				// A key that ends in a slash is the mark that some tools leave for a directory.
				key, slash := strings.CutSuffix(object.Name, "/")
				name, inside := strings.CutPrefix(key, storepath.Prefix(root))
				if slash && !object.IsDir || !inside || name <= opts.After || len(name) <= len(storepath.Prefix(opts.Dir)) {
					continue
				}
				if object.Name = name; !yield(object, nil) {
					return
				}
			}
			token = next
		}
	}
}
