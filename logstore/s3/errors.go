package s3

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/amazon"
)

const (
	usePathStyle = "if the endpoint takes the bucket's name in the path, say so (deltactl --s3-addressing-style path, or AWS_S3_ADDRESSING_STYLE=path)"
	useAnonymous = "a public bucket needs no credentials (deltactl --anonymous, or AWS_SKIP_SIGNATURE=true)"
	acceptCharge = "if the bucket charges whoever asks, agree to that (deltactl --requester-pays, or AWS_REQUEST_PAYER=true)"
)

// explain adds what is particular to S3, and what to do.
func (b *bucket) explain(ctx context.Context, client *awss3.Client, err error) *remote.Error {
	failure := new(*amazon.Explain(ctx, serviceName, err))
	switch code := amazon.CodeOf(failure); {
	case code == "NoSuchBucket":
		failure.Message = fmt.Sprintf("the bucket %q does not exist%s", b.name, b.styleAdvice(client))
	case code == "ConditionalRequestConflict", code == "OperationAborted":
		failure.Retry = remote.Patiently // a racing write was in progress, and it may yet fail
	case failure.Status == http.StatusConflict, code == "BadDigest":
		failure.Retry = max(failure.Retry, remote.Briefly)
	case isExpired(failure):
		failure.Message += ": the credentials have expired, so renew them"
	case b.vendor != nil: // the advice below is about the machine's credentials
	case failure.Status == http.StatusForbidden:
		if failure.Message += ": check the credentials and the bucket's policy"; !b.requesterPays && (code == "AccessDenied" || code == "Forbidden") {
			failure.Message += "; " + acceptCharge
		}
	case failure.Unsent && failure.Retry == remote.Never:
		failure.Message += "; " + useAnonymous
	}
	return failure
}

// styleAdvice is for a failure that an endpoint without subdomains would cause:
// it takes the start of the key for the bucket, and a listing for that of all buckets.
func (b *bucket) styleAdvice(client *awss3.Client) string {
	if b.amazon || client.Options().UsePathStyle {
		return ""
	}
	return "; " + usePathStyle
}

// orNotExist gives a missing key as fs.ErrNotExist. A missing bucket is not that:
// no write would cure it.
func orNotExist(err error) error {
	if code := amazon.CodeOf(err); remote.StatusOf(err) == http.StatusNotFound && code != "NoSuchBucket" && code != "" {
		return fs.ErrNotExist
	}
	return err
}
