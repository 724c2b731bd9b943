package s3

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/delta/delta/internal/env"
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
		for attempt := 1; len(batch) > 0; attempt++ {
			var err error
			if batch, err = s.deleteBatch(ctx, batch); err != nil && (len(batch) == 0 || attempt == maxAttempts) {
				return err
			}
			if len(batch) > 0 {
				if err := env.Sleep(ctx, rand.N(20*time.Millisecond<<attempt)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// deleteBatch returns, with the error, the names that are worth trying again.
func (s *store) deleteBatch(ctx context.Context, names []string) (again []string, err error) {
	if len(names) == 1 {
		_, err := s.bucket.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket.name, Key: s.key(names[0])})
		if err != nil && codeOf(err) != "NoSuchKey" {
			return nil, s.fail("delete", names[0], err)
		}
		return nil, nil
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
		return nil, s.fail("delete in", "", err)
	}
	// The reply is 200 even if every key failed.
	for _, failure := range out.Errors {
		code := aws.ToString(failure.Code)
		if code == "NoSuchKey" {
			continue
		}
		name := strings.TrimPrefix(aws.ToString(failure.Key), storepath.Prefix(s.root))
		err = s.fail("delete", name, fmt.Errorf("S3 answered %s (%s)", code, aws.ToString(failure.Message)))
		if code != "InternalError" && code != "SlowDown" || !slices.Contains(names, name) {
			return nil, err
		}
		again = append(again, name)
	}
	return again, err
}
