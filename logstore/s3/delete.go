package s3

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/amazon"
	"github.com/delta/delta/logstore/internal/storepath"
)

const keysPerDelete = 1000

func (s *store) Delete(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := storepath.Check(name); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(names, keysPerDelete) {
		err := s.bucket.link.Begin("delete", s.URL()+"/"+batch[0]).Try(ctx, func(ctx context.Context) (err error) {
			if len(batch) == 1 {
				return s.deleteOne(ctx, batch[0])
			}
			batch, err = s.deleteSeveral(ctx, batch)
			return err
		})
		if err != nil {
			return remote.Fail("delete", s, batch[0], err)
		}
	}
	return nil
}

func (s *store) deleteOne(ctx context.Context, name string) error {
	err := s.bucket.send(ctx, func(ctx context.Context, client *awss3.Client) error {
		_, err := client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket.name, Key: s.key(name)})
		return err
	})
	if amazon.CodeOf(err) == "NoSuchKey" {
		return nil
	}
	return err
}

// deleteSeveral returns, with an error, the names that it is about.
func (s *store) deleteSeveral(ctx context.Context, names []string) (failed []string, err error) {
	objects := make([]types.ObjectIdentifier, len(names))
	for i, name := range names {
		objects[i].Key = s.key(name)
	}
	var out *awss3.DeleteObjectsOutput
	err = s.bucket.send(ctx, func(ctx context.Context, client *awss3.Client) (err error) {
		out, err = client.DeleteObjects(ctx, &awss3.DeleteObjectsInput{
			Bucket: &s.bucket.name,
			Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
		}, func(o *awss3.Options) {
			if !s.bucket.amazon { // others still ask for Content-MD5
				o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
			}
		})
		return err
	})
	if err != nil {
		return names, err
	}
	// The reply is 200 even if every key failed.
	for _, refusal := range out.Errors {
		code := aws.ToString(refusal.Code)
		if code == "NoSuchKey" {
			continue
		}
		name := strings.TrimPrefix(aws.ToString(refusal.Key), storepath.Prefix(s.root))
		failure := &remote.Error{Message: redact.Reply(fmt.Sprintf("S3 answered %s (%s)", code, aws.ToString(refusal.Message)))}
		if code != "InternalError" && code != "SlowDown" && code != "ServiceUnavailable" || !slices.Contains(names, name) {
			return []string{name}, failure
		}
		failure.Retry = remote.Patiently
		failed, err = append(failed, name), failure
	}
	return failed, err
}
