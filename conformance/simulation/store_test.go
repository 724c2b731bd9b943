package simulation_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// bucket is the object store itself. Only the scheduler calls it.
type bucket struct {
	live logstore.Store
	// archive also keeps what has been deleted, so that every version can be checked.
	archive logstore.Store
	// excludes says that it honours put-if-absent.
	excludes bool
	violate  func(format string, args ...any)
	// deleted holds when each file was first deleted.
	deleted map[string]time.Time
	// beforeWrite may be nil.
	beforeWrite func(name string, data []byte)
}

func (b *bucket) delete(names []string) error {
	ctx := context.Background()
	for _, name := range names {
		if _, err := b.live.Stat(ctx, name); err == nil && b.deleted[name].IsZero() {
			b.deleted[name] = time.Now()
		}
	}
	return b.live.Delete(ctx, names...)
}

func (b *bucket) write(name string, data []byte, ifAbsent bool) error {
	ctx := context.Background()
	if b.beforeWrite != nil {
		b.beforeWrite(name, data)
	}
	if ifAbsent && b.excludes {
		if err := b.live.Create(ctx, name, data); err != nil {
			return err
		}
	}
	if logfile.Parse(name).Kind == logfile.Commit {
		before, err := logstore.ReadAll(ctx, b.live, name)
		if err == nil && !bytes.Equal(before, data) {
			b.violate("%s was overwritten with other bytes", name)
		}
		// A write that lands after log clean-up has freed its name is part of no version.
		if _, archived := b.archive.Stat(ctx, name); err != nil && archived == nil {
			return b.live.Put(ctx, name, bytes.NewReader(data))
		}
	}
	if err := b.live.Put(ctx, name, bytes.NewReader(data)); err != nil {
		return err
	}
	return b.archive.Put(ctx, name, bytes.NewReader(data))
}

// connection is the store as one process sees it. Without a scheduler, its requests are served at once.
type connection struct {
	scheduler *scheduler
	bucket    *bucket
	from      *process
	// root is a path in the bucket, which holds nothing outside tableRoot.
	root string
}

const tableRoot = "/table"

func (c connection) Reroot(root string) logstore.Store {
	c.root = root
	return c
}

// inTable returns the name that a file or a folder has in the bucket's stores.
func (c connection) inTable(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path.Join(c.root, name), tableRoot), "/")
}

func (c connection) fromTable(object logstore.Object) logstore.Object {
	object.Name = strings.TrimPrefix(path.Join(tableRoot, object.Name), strings.TrimSuffix(c.root, "/")+"/")
	return object
}

func (c connection) call(ctx context.Context, verb, name string, writes bool, do func() error) error {
	if c.scheduler == nil {
		return do()
	}
	// The random end of a temporary file's name does not come from the seed.
	if before, _, isTemporary := strings.Cut(name, ".json."); isTemporary {
		name = before + ".json.*"
	}
	return c.scheduler.call(ctx, c.from, verb+" "+name, writes, do)
}

func (c connection) URL() string { return "s3://simulated" + strings.TrimSuffix(c.root, "/") }

func (c connection) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	var body io.ReadCloser
	name = c.inTable(name)
	err := c.call(ctx, fmt.Sprintf("GET[%d+%d]", offset, length), name, false, func() (err error) {
		body, err = c.bucket.live.Get(context.Background(), name, offset, length)
		return err
	})
	if err != nil {
		return nil, err
	}
	return body, nil
}

func (c connection) Stat(ctx context.Context, name string) (logstore.Object, error) {
	var object logstore.Object
	name = c.inTable(name)
	err := c.call(ctx, "HEAD", name, false, func() (err error) {
		object, err = c.bucket.live.Stat(context.Background(), name)
		return err
	})
	if err != nil {
		return logstore.Object{}, err
	}
	return c.fromTable(object), nil
}

func (c connection) Create(ctx context.Context, name string, data []byte) error {
	name = c.inTable(name)
	return c.call(ctx, "CREATE", name, true, func() error { return c.bucket.write(name, data, true) })
}

func (c connection) Put(ctx context.Context, name string, r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	name = c.inTable(name)
	return c.call(ctx, "PUT", name, true, func() error { return c.bucket.write(name, data, false) })
}

// List takes two requests, as a listing in pages is no snapshot, and yields
// backwards, as no order is promised.
func (c connection) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	return parallel.Generate(func(emit func(logstore.Object) bool) error {
		var objects []logstore.Object
		if opts.Dir = c.inTable(opts.Dir); opts.After != "" {
			opts.After = c.inTable(opts.After)
		}
		for _, firstPage := range []bool{true, false} {
			err := c.call(ctx, "LIST", opts.Dir+" after "+opts.After, false, func() error {
				page, err := parallel.Collect(c.bucket.live.List(context.Background(), opts))
				slices.SortFunc(page, func(a, b logstore.Object) int { return strings.Compare(a.Name, b.Name) })
				if firstPage && len(page) > 0 {
					page = page[:len(page)/2+1]
					opts.After = page[len(page)-1].Name
				}
				objects = append(objects, page...)
				return err
			})
			if err != nil {
				return err
			}
		}
		for _, object := range slices.Backward(objects) {
			if !emit(c.fromTable(object)) {
				break
			}
		}
		return nil
	})
}

func (c connection) Delete(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = c.inTable(name)
	}
	return c.call(ctx, "DELETE", slices.Min(names), true, func() error { return c.bucket.delete(names) })
}
