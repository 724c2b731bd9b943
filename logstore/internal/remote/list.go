package remote

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/storepath"
)

// Page requests the part of a listing that starts at token. Its objects are
// named by their keys, and next is "" after the last page.
type Page func(ctx context.Context, token string) (objects []logstore.Object, next string, err error)

// List keeps the contract of Store.List for a store whose keys start with root.
// It yields nothing of a page before it has all of it.
func (l *Link) List(ctx context.Context, store logstore.Store, root string, opts logstore.ListOptions, page Page) iter.Seq2[logstore.Object, error] {
	return func(yield func(logstore.Object, error) bool) {
		if err := storepath.CheckDir(opts.Dir); err != nil {
			yield(logstore.Object{}, err)
			return
		}
		dir := storepath.Prefix(opts.Dir)
		for token, more := "", true; more; more = token != "" {
			var objects []logstore.Object
			var next string
			err := l.Begin("list", store.URL()+"/"+dir).Try(ctx, func(ctx context.Context) (err error) {
				objects, next, err = page(ctx, token)
				return err
			})
			if err == nil && next != "" && next == token {
				err = errors.New("the endpoint sends the same page again and again")
			}
			if err != nil {
				yield(logstore.Object{}, Fail("list", store, opts.Dir, err))
				return
			}
			for _, object := range objects {
				// A key that ends in a slash is the mark that some tools leave for a directory.
				key, slash := strings.CutSuffix(object.Name, "/")
				name, inside := strings.CutPrefix(key, storepath.Prefix(root))
				if slash && !object.IsDir || !inside || name <= opts.After || len(name) <= len(dir) {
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
