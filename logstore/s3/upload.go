package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/amazon"
	"github.com/delta/delta/logstore/internal/storepath"
)

// An upload of a stream holds at most partsInFlight+1 parts in memory.
const (
	partSize      = 16 << 20
	partsInFlight = 3
	maxParts      = 10_000
)

func (s *store) Put(ctx context.Context, name string, r io.Reader) error {
	if err := storepath.Check(name); err != nil {
		return errs.Rejected(err)
	}
	first, err := nextPart(r, 0)
	switch {
	case err != nil:
	case first.Size() < partSize:
		input := awss3.PutObjectInput{Bucket: &s.bucket.name, Key: s.key(name), ContentMD5: s.bucket.contentMD5(fromStart(first))}
		return s.retry(ctx, "write", name, func(ctx context.Context, client *awss3.Client) error {
			input.Body = fromStart(first)
			_, err := client.PutObject(ctx, &input)
			return err
		})
	default:
		return s.putInParts(ctx, name, first, r)
	}
	return remote.Fail("write", s, name, err)
}

// fromStart returns a reader of a part for one attempt.
func fromStart(part *io.SectionReader) *io.SectionReader { return io.NewSectionReader(part.Outer()) }

// contentMD5 returns the checksum of a body that is in memory, or nil if the SDK sees to that.
func (b *bucket) contentMD5(body io.Reader) *string {
	if !b.sendsMD5 {
		return nil
	}
	digest := md5.New()
	_, _ = io.Copy(digest, body)
	return aws.String(base64.StdEncoding.EncodeToString(digest.Sum(nil)))
}

// nextPart takes partSize bytes from r, or fewer at its end. Bytes that are
// already in memory are not copied; others go to a buffer that starts at
// capacity, so that a small file does not cost a whole part.
func nextPart(r io.Reader, capacity int) (*io.SectionReader, error) {
	if held, ok := r.(*bytes.Reader); ok {
		size := min(int64(held.Len()), partSize)
		part := io.NewSectionReader(held, held.Size()-int64(held.Len()), size)
		_, err := held.Seek(size, io.SeekCurrent)
		return part, err
	}
	buffer := bytes.NewBuffer(make([]byte, 0, capacity+bytes.MinRead))
	size, err := buffer.ReadFrom(io.LimitReader(r, partSize))
	return io.NewSectionReader(bytes.NewReader(buffer.Bytes()), 0, size), err
}

func (s *store) putInParts(ctx context.Context, name string, first *io.SectionReader, rest io.Reader) error {
	template := awss3.UploadPartInput{Bucket: &s.bucket.name, Key: s.key(name)}
	err := s.retry(ctx, "write", name, func(ctx context.Context, client *awss3.Client) error {
		if client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenSupported {
			template.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
		}
		upload, err := client.CreateMultipartUpload(ctx, &awss3.CreateMultipartUploadInput{
			Bucket: template.Bucket, Key: template.Key, ChecksumAlgorithm: template.ChecksumAlgorithm,
		})
		if err != nil {
			return err
		}
		if template.UploadId = upload.UploadId; upload.UploadId == nil {
			return remote.Incomplete(serviceName, "it names no upload")
		}
		return nil
	})
	if err != nil {
		return err
	}
	parts, err := s.uploadParts(ctx, name, template, first, rest)
	if err == nil {
		err = s.completeUpload(ctx, name, template.UploadId, parts)
	}
	if err != nil {
		// Abandoned parts are invisible, and billed.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = s.retry(ctx, "abort", name, func(ctx context.Context, client *awss3.Client) error {
			_, err := client.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{
				Bucket: template.Bucket, Key: template.Key, UploadId: template.UploadId,
			})
			return err
		})
	}
	return err
}

func (s *store) completeUpload(ctx context.Context, name string, uploadID *string, parts []types.CompletedPart) error {
	err := s.retry(ctx, "write", name, func(ctx context.Context, client *awss3.Client) error {
		out, err := client.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
			Bucket: &s.bucket.name, Key: s.key(name), UploadId: uploadID,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
		// S3 sends its 200 before it knows the outcome, which comes in the body.
		if err == nil && out.ETag == nil && out.Key == nil && out.Location == nil {
			return remote.Incomplete(serviceName, "it does not confirm the upload")
		}
		return err
	})
	// That is also the answer to a repeat, when the first reply was lost.
	if amazon.CodeOf(err) == "NoSuchUpload" && s.holdsParts(ctx, name, parts) {
		return nil
	}
	return err
}

// holdsParts reports whether a file has the ETag that S3 gives to these parts:
// the MD5 of their own, and their number.
func (s *store) holdsParts(ctx context.Context, name string, parts []types.CompletedPart) bool {
	digest := md5.New()
	for _, part := range parts {
		sum, _ := hex.DecodeString(strings.Trim(aws.ToString(part.ETag), `"`))
		digest.Write(sum)
	}
	out, err := s.head(ctx, name)
	return err == nil && strings.Trim(aws.ToString(out.ETag), `"`) == fmt.Sprintf("%x-%d", digest.Sum(nil), len(parts))
}

func (s *store) uploadParts(ctx context.Context, name string, template awss3.UploadPartInput, body *io.SectionReader, rest io.Reader) ([]types.CompletedPart, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	var parts []*types.CompletedPart
	var readErr error
	for readErr == nil && body.Size() > 0 && groupCtx.Err() == nil {
		if len(parts) == maxParts {
			readErr = fmt.Errorf("the file is larger than %d GiB", int64(maxParts)*partSize>>30)
			break
		}
		part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(parts) + 1))}
		parts = append(parts, part)
		input, content := template, body
		group.Go(func() error {
			input.PartNumber, input.ContentMD5 = part.PartNumber, s.bucket.contentMD5(fromStart(content))
			return s.retry(groupCtx, "write", name, func(ctx context.Context, client *awss3.Client) error {
				input.Body = fromStart(content)
				out, err := client.UploadPart(ctx, &input)
				if err == nil {
					part.ETag, part.ChecksumCRC32 = out.ETag, out.ChecksumCRC32
				}
				return err
			})
		})
		body, readErr = nextPart(rest, partSize)
	}
	if err := errors.Join(group.Wait(), remote.Fail("write", s, name, readErr)); err != nil {
		return nil, err
	}
	// A context that ended between parts must not publish those sent so far.
	if err := ctx.Err(); err != nil {
		return nil, remote.Fail("write", s, name, err)
	}
	completed := make([]types.CompletedPart, len(parts))
	for i, part := range parts {
		completed[i] = *part
	}
	return completed, nil
}
