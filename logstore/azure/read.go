package azure

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

func (s *store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	return s.link.Get(ctx, s, name, offset, length, func(ctx context.Context, offset, count int64) (remote.Reply, error) {
		out, err := s.blob(name).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: count}})
		if err != nil {
			return remote.Reply{}, s.explain(err)
		}
		if isDirectory(out.Metadata) {
			_ = out.Body.Close()
			return remote.Reply{}, fs.ErrNotExist
		}
		return remote.Reply{Body: out.Body, Version: string(valueOf(out.ETag)), ContentRange: valueOf(out.ContentRange)}, nil
	})
}

func (s *store) Stat(ctx context.Context, name string) (logstore.Object, error) {
	if err := storepath.Check(name); err != nil {
		return logstore.Object{}, err
	}
	var out blob.GetPropertiesResponse
	err := s.link.Retry(ctx, "stat", s, name, func(ctx context.Context) (err error) {
		out, err = s.blob(name).GetProperties(ctx, nil)
		return s.explain(err)
	})
	if err != nil {
		return logstore.Object{}, err
	}
	if isDirectory(out.Metadata) {
		return logstore.Object{}, remote.Fail("stat", s, name, fs.ErrNotExist)
	}
	return logstore.Object{Name: name, Size: valueOf(out.ContentLength), ModTime: valueOf(out.LastModified)}, nil
}

// isDirectory recognises the empty blob that stands for a directory of Data Lake Storage.
func isDirectory(metadata map[string]*string) bool {
	for key, value := range metadata {
		if strings.EqualFold(key, "hdi_isfolder") {
			return strings.EqualFold(valueOf(value), "true")
		}
	}
	return false
}

func (s *store) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	prefix := s.key(storepath.Prefix(opts.Dir))
	include := container.ListBlobsInclude{Metadata: true}
	return s.link.List(ctx, s, s.root, opts, func(ctx context.Context, token string) ([]logstore.Object, string, error) {
		if opts.Recursive {
			page, err := s.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
				Prefix: optional(prefix), Marker: optional(token), Include: include,
			}).NextPage(ctx)
			return filesOf(valueOf(page.Segment).BlobItems), valueOf(page.NextMarker), s.explainPage(page.Segment != nil, err)
		}
		page, err := s.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{
			Prefix: optional(prefix), Marker: optional(token), Include: include, StartFrom: s.startFrom(opts),
		}).NextPage(ctx)
		segment := valueOf(page.Segment)
		objects := filesOf(segment.BlobItems)
		for _, dir := range segment.BlobPrefixes {
			objects = append(objects, logstore.Object{Name: valueOf(dir.Name), IsDir: true})
		}
		return objects, valueOf(page.NextMarker), s.explainPage(page.Segment != nil, err)
	})
}

// explainPage also fails for a reply without a list of blobs, which even an empty page has.
func (s *store) explainPage(hasList bool, err error) error {
	if err == nil && !hasList {
		return remote.Incomplete(serviceName, "it is not a listing of the container")
	}
	return s.explain(err)
}

// startFrom lets the service skip names only within one directory: across
// them, a hierarchical namespace does not sort byte by byte. OneLake is a
// different service, and is not trusted with it.
func (s *store) startFrom(opts logstore.ListOptions) *string {
	base, inside := strings.CutPrefix(opts.After, storepath.Prefix(opts.Dir))
	if !inside || base == "" || strings.Contains(base, "/") || strings.Contains(s.client.URL(), ".fabric.microsoft.com") {
		return nil
	}
	return optional(s.key(opts.After))
}

func filesOf(items []*container.BlobItem) []logstore.Object {
	objects := make([]logstore.Object, 0, len(items))
	for _, item := range items {
		if !isDirectory(item.Metadata) {
			properties := valueOf(item.Properties)
			objects = append(objects, logstore.Object{
				Name:    valueOf(item.Name),
				Size:    valueOf(properties.ContentLength),
				ModTime: valueOf(properties.LastModified),
			})
		}
	}
	return objects
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
