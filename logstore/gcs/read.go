package gcs

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"google.golang.org/api/storage/v1"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

func (s *store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	// A range of a compressed object may be one of its stored bytes, so such an object is fetched whole again.
	decompressed := false
	return s.link.Get(ctx, s, name, offset, length, func(ctx context.Context, offset, count int64) (remote.Reply, error) {
		call := s.objects.Get(s.bucket, s.key(name)).Context(ctx)
		if span := remote.Range(offset, count); span != "" && !decompressed {
			call.Header().Set("Range", span)
		}
		response, err := call.Download() //nolint:bodyclose // The caller closes it.
		if err != nil {
			return remote.Reply{}, s.explain(err)
		}
		decompressed = response.Uncompressed
		header := response.Header
		return remote.Reply{Body: response.Body, Version: header.Get("X-Goog-Generation"), ContentRange: header.Get("Content-Range")}, nil
	})
}

func (s *store) Stat(ctx context.Context, name string) (logstore.Object, error) {
	if err := storepath.Check(name); err != nil {
		return logstore.Object{}, err
	}
	var object logstore.Object
	err := s.link.Retry(ctx, "stat", s, name, func(ctx context.Context) error {
		item, err := s.objects.Get(s.bucket, s.key(name)).Fields("size,timeCreated").Context(ctx).Do()
		if err != nil {
			return s.explain(err)
		}
		object, err = describe(name, item)
		return err
	})
	return object, err
}

// describe takes the time of creation: an object's content never changes, and
// its time of update moves with its metadata.
func describe(name string, item *storage.Object) (logstore.Object, error) {
	created, err := time.Parse(time.RFC3339, item.TimeCreated)
	if err != nil {
		return logstore.Object{}, fmt.Errorf("the time of %s: %w", name, err)
	}
	return logstore.Object{Name: name, Size: int64(item.Size), ModTime: created}, nil
}

func (s *store) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	return s.link.List(ctx, s, s.root, opts, func(ctx context.Context, token string) ([]logstore.Object, string, error) {
		call := s.objects.List(s.bucket).Prefix(s.key(storepath.Prefix(opts.Dir))).Context(ctx).
			Fields("nextPageToken,prefixes,items(name,size,timeCreated)")
		if !opts.Recursive {
			call.Delimiter("/")
		}
		if opts.After != "" {
			call.StartOffset(s.key(opts.After))
		}
		if token != "" {
			call.PageToken(token)
		}
		page, err := call.Do()
		if err != nil {
			return nil, "", s.explainBucket(err)
		}
		objects := make([]logstore.Object, 0, len(page.Items)+len(page.Prefixes))
		for _, item := range page.Items {
			object, err := describe(item.Name, item)
			if err != nil {
				return nil, "", err
			}
			objects = append(objects, object)
		}
		for _, prefix := range page.Prefixes {
			objects = append(objects, logstore.Object{Name: prefix, IsDir: true})
		}
		return objects, page.NextPageToken, nil
	})
}
