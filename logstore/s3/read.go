package s3

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

func (s *store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	return s.bucket.link.Get(ctx, s, name, offset, length, func(ctx context.Context, offset, count int64) (reply remote.Reply, err error) {
		input := &awss3.GetObjectInput{Bucket: &s.bucket.name, Key: s.key(name), Range: optional(remote.Range(offset, count))}
		err = s.bucket.send(ctx, func(ctx context.Context, client *awss3.Client) error {
			out, err := client.GetObject(ctx, input)
			if err == nil {
				reply = remote.Reply{Body: out.Body, Version: aws.ToString(out.ETag), ContentRange: aws.ToString(out.ContentRange)}
			}
			return err
		})
		return reply, orNotExist(err)
	})
}

func (s *store) Stat(ctx context.Context, name string) (logstore.Object, error) {
	if err := storepath.Check(name); err != nil {
		return logstore.Object{}, err
	}
	out, err := s.head(ctx, name)
	if err != nil {
		return logstore.Object{}, err
	}
	return logstore.Object{Name: name, Size: aws.ToInt64(out.ContentLength), ModTime: aws.ToTime(out.LastModified)}, nil
}

func (s *store) head(ctx context.Context, name string) (out *awss3.HeadObjectOutput, err error) {
	err = s.bucket.link.Retry(ctx, "stat", s, name, func(ctx context.Context) error {
		return orNotExist(s.bucket.send(ctx, func(ctx context.Context, client *awss3.Client) (err error) {
			out, err = client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket.name, Key: s.key(name)})
			return err
		}))
	})
	return out, err
}

func (s *store) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	return s.bucket.link.List(ctx, s, s.root, opts, func(ctx context.Context, token string) (objects []logstore.Object, next string, err error) {
		dir := storepath.Prefix(opts.Dir)
		input := &awss3.ListObjectsV2Input{Bucket: &s.bucket.name, Prefix: s.key(dir), ContinuationToken: optional(token)}
		if !opts.Recursive {
			input.Delimiter = aws.String("/")
		}
		// Directory buckets refuse StartAfter, and so do some stores outside the prefix.
		if opts.After != "" && strings.HasPrefix(opts.After, dir) && !s.bucket.isDirectory() {
			input.StartAfter = s.key(opts.After)
		}
		err = s.bucket.send(ctx, func(ctx context.Context, client *awss3.Client) error {
			page, err := client.ListObjectsV2(ctx, input)
			if err != nil {
				return err
			}
			if objects = objectsOf(page); len(objects) == 0 && page.Name == nil && page.IsTruncated == nil && page.KeyCount == nil {
				return remote.Incomplete(serviceName, "it is not a listing of the bucket"+s.bucket.styleAdvice(client))
			}
			if aws.ToBool(page.IsTruncated) {
				if next = aws.ToString(page.NextContinuationToken); next == "" {
					return remote.Incomplete(serviceName, "the listing is truncated, and has no token to continue it")
				}
			}
			return nil
		})
		return objects, next, err
	})
}

func objectsOf(page *awss3.ListObjectsV2Output) []logstore.Object {
	objects := make([]logstore.Object, 0, len(page.Contents)+len(page.CommonPrefixes))
	for _, item := range page.Contents {
		objects = append(objects, logstore.Object{Name: aws.ToString(item.Key), Size: aws.ToInt64(item.Size), ModTime: aws.ToTime(item.LastModified)})
	}
	for _, item := range page.CommonPrefixes {
		objects = append(objects, logstore.Object{Name: aws.ToString(item.Prefix), IsDir: true})
	}
	return objects
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
