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
		if err := s.deleteBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) deleteBatch(ctx context.Context, names []string) error {
	if len(names) == 1 {
		_, err := s.bucket.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket.name, Key: s.key(names[0])})
		if err != nil && codeOf(err) != "NoSuchKey" {
			return s.fail("delete", names[0], err)
		}
		return nil
	}
	objects := make([]types.ObjectIdentifier, len(names))
	for i, name := range names {
		objects[i].Key = s.key(name)
	}
	out, err := s.bucket.client.DeleteObjects(ctx, &awss3.DeleteObjectsInput{
		Bucket: &s.bucket.name,
		Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
	}, func(o *awss3.Options) {
		if !s.bucket.amazon { // others still ask for Content-MD5
			o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
		}
	})
	if err != nil {
		return s.fail("delete in", "", err)
	}
	// The reply is 200 even if every key failed.
	for _, failure := range out.Errors {
		if code := aws.ToString(failure.Code); code != "NoSuchKey" {
			name := strings.TrimPrefix(aws.ToString(failure.Key), storepath.Prefix(s.root))
			return s.fail("delete", name, fmt.Errorf("S3 answered %s (%s)", code, aws.ToString(failure.Message)))
		}
	}
	return nil
}
