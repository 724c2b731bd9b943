package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"net"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/storepath"
)

const maxResumes = 3

func (s *store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if err := storepath.Check(name); err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, fmt.Errorf("read %s at offset %d: %w", name, offset, fs.ErrInvalid)
	}
	if length == 0 { // HTTP has no empty range
		if _, err := s.Stat(ctx, name); err != nil {
			return nil, err
		}
		return http.NoBody, nil
	}
	d := &download{ctx: ctx, store: s, name: name, offset: offset, end: -1}
	if length > 0 && length <= math.MaxInt64-offset {
		d.end = offset + length
	}
	if err := d.request(); err != nil {
		return nil, err
	}
	return d, nil
}

// download is a body that carries on where a broken connection left it.
type download struct {
	ctx     context.Context
	store   *store
	name    string
	offset  int64 // of the next byte
	end     int64 // -1 for the end of the file
	etag    *string
	body    io.ReadCloser
	resumes int
}

func (d *download) request() error {
	input := &awss3.GetObjectInput{Bucket: &d.store.bucket.name, Key: d.store.key(d.name), IfMatch: d.etag}
	if d.end >= 0 {
		input.Range = aws.String(fmt.Sprintf("bytes=%d-%d", d.offset, d.end-1))
	} else if d.offset > 0 {
		input.Range = aws.String(fmt.Sprintf("bytes=%d-", d.offset))
	}
	out, err := d.store.bucket.client.GetObject(d.ctx, input)
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		d.body = http.NoBody
		return nil
	}
	if err != nil {
		return d.store.failRead("read", d.name, err)
	}
	if input.Range != nil && out.ContentRange == nil && aws.ToInt64(out.ContentLength) > 0 {
		_ = out.Body.Close()
		return d.store.fail("read", d.name, errors.New("the endpoint ignores the Range header"))
	}
	d.body, d.etag = out.Body, out.ETag
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	for {
		n, err := d.body.Read(p)
		d.offset += int64(n)
		if err == nil || errors.Is(err, io.EOF) {
			return n, err
		}
		if d.offset == d.end {
			return n, io.EOF
		}
		// Without an ETag, the rest might come from another file of that name.
		if d.resumes == maxResumes || d.etag == nil || !isBrokenConnection(err) || d.ctx.Err() != nil {
			return n, d.store.fail("read", d.name, err)
		}
		d.resumes++
		_ = d.body.Close()
		if err := d.request(); err != nil {
			d.resumes = maxResumes
			return n, err
		}
		if n > 0 {
			return n, nil
		}
	}
}

// isBrokenConnection is false for a bad checksum, which reading on would hide.
func isBrokenConnection(err error) bool {
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF)
}

func (d *download) Close() error { return d.body.Close() }

func (s *store) Stat(ctx context.Context, name string) (logstore.Object, error) {
	if err := storepath.Check(name); err != nil {
		return logstore.Object{}, err
	}
	out, err := s.bucket.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket.name, Key: s.key(name)})
	if err != nil {
		return logstore.Object{}, s.failRead("stat", name, err)
	}
	return logstore.Object{Name: name, Size: aws.ToInt64(out.ContentLength), ModTime: aws.ToTime(out.LastModified)}, nil
}

func (s *store) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	return func(yield func(logstore.Object, error) bool) {
		if err := storepath.CheckDir(opts.Dir); err != nil {
			yield(logstore.Object{}, err)
			return
		}
		dir := storepath.Prefix(opts.Dir)
		input := &awss3.ListObjectsV2Input{Bucket: &s.bucket.name, Prefix: s.key(dir)}
		if !opts.Recursive {
			input.Delimiter = aws.String("/")
		}
		// Directory buckets refuse StartAfter, and so do some stores outside the prefix.
		if opts.After != "" && strings.HasPrefix(opts.After, dir) && !strings.HasSuffix(s.bucket.name, "--x-s3") {
			input.StartAfter = s.key(opts.After)
		}
		for pages := awss3.NewListObjectsV2Paginator(s.bucket.client, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(logstore.Object{}, s.fail("list", opts.Dir, err))
				return
			}
			for _, object := range s.objectsOf(page) {
				if object.Name > opts.After && len(object.Name) > len(dir) && !yield(object, nil) {
					return
				}
			}
		}
	}
}

func (s *store) objectsOf(page *awss3.ListObjectsV2Output) []logstore.Object {
	root := storepath.Prefix(s.root)
	objects := make([]logstore.Object, 0, len(page.Contents)+len(page.CommonPrefixes))
	for _, item := range page.Contents {
		// A key that ends in a slash is the mark that some tools leave for a directory.
		if key := aws.ToString(item.Key); !strings.HasSuffix(key, "/") {
			objects = append(objects, logstore.Object{
				Name:    strings.TrimPrefix(key, root),
				Size:    aws.ToInt64(item.Size),
				ModTime: aws.ToTime(item.LastModified),
			})
		}
	}
	for _, item := range page.CommonPrefixes {
		name := strings.TrimPrefix(aws.ToString(item.Prefix), root)
		objects = append(objects, logstore.Object{Name: strings.TrimSuffix(name, "/"), IsDir: true})
	}
	return objects
}
