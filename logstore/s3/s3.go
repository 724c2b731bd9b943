// Package s3 keeps tables on Amazon S3, and on stores that speak its protocol
// and honour If-None-Match. Importing it adds s3:// and s3a:// to
// [logstore.Open].
//
// Before its first commit to an endpoint other than Amazon's, a store checks
// that a second conditional write of one key fails, and refuses to commit if
// it does not. It also refuses to commit to a table that shows signs of writers
// that use DynamoDB, or while DELTA_DYNAMO_TABLE_NAME is set: see package dynamo.
package s3

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

func init() {
	open := func(ctx context.Context, location string) (logstore.Store, error) {
		return New(ctx, location, nil)
	}
	logstore.Register("s3", open)
	logstore.Register("s3a", open)
}

// Options configures a store. Nil means the defaults.
type Options struct {
	// Config gives the credentials, region and endpoint. If nil, they come from
	// the standard chain: AWS_PROFILE, AWS_ENDPOINT_URL and the rest.
	Config *aws.Config
	// IgnoreDynamoDB commits even if DELTA_DYNAMO_TABLE_NAME is set or the log has
	// DynamoDB's temporary files. Commits can be lost if any writer still uses it.
	IgnoreDynamoDB bool
	// Encryption is asked for on every write. If it and Config are both unset, it comes
	// from AWS_SERVER_SIDE_ENCRYPTION, AWS_SSE_KMS_KEY_ID and AWS_SSE_BUCKET_KEY_ENABLED.
	Encryption Encryption
	// AddressingStyle puts the bucket's name in the "path", or in the host, "virtual". If
	// empty it is AWS_S3_ADDRESSING_STYLE, or else "auto": the host wherever that can work.
	AddressingStyle string
	// Anonymous sends no credentials, as does AWS_SKIP_SIGNATURE=true unless Config has some.
	Anonymous bool
	// RequesterPays accepts a bucket's charges, as does AWS_REQUEST_PAYER=true.
	RequesterPays bool

	// StallTimeout is how long nothing may move before a request is sent again.
	// If 0, it is DELTA_STALL_TIMEOUT, or else 20 seconds.
	StallTimeout time.Duration
	// RetryFor is how long a request that fails for a passing reason is repeated.
	// If 0, it is DELTA_RETRY_FOR, or else 4 minutes. If negative, none is.
	RetryFor time.Duration
	// Logger takes a warning while requests wait. Nil is slog.Default.
	Logger *slog.Logger
}

// New returns the store at location, s3://bucket/prefix, whose prefix is taken
// as written, not unescaped. It sends no request.
func New(ctx context.Context, location string, opts *Options) (logstore.Store, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	name, root, _ := strings.Cut(rest, "/")
	// A secret may hold a slash, which hides the "@". No error quotes the location.
	if strings.ContainsAny(name, ":@") || redact.HoldsSecret(location) {
		return nil, errors.New("an S3 URL cannot hold credentials or a signature: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	root = strings.Trim(root, "/")
	if scheme != "s3" && scheme != "s3a" || name == "" || strings.Contains(name, "?") || storepath.CheckDir(root) != nil {
		return nil, errors.New("not an S3 location: write s3://bucket/prefix")
	}
	b, err := newBucket(ctx, scheme, name, cmp.Or(opts, &Options{}), nil)
	if err != nil {
		return nil, err
	}
	return &store{bucket: b, root: root}, nil
}

type store struct {
	bucket *bucket
	root   string // no slash at either end

	// freeOfDynamo holds until a race is lost, as the winner may use DynamoDB.
	freeOfDynamo atomic.Bool
	recheck      atomic.Pointer[recheck]
}

func (*store) Capabilities() logstore.Capabilities { return remote.Capabilities }

func (s *store) URL() string {
	return strings.TrimSuffix(s.bucket.scheme+"://"+s.bucket.name+"/"+s.root, "/")
}

func (s *store) Reroot(path string) logstore.Store {
	return &store{bucket: s.bucket, root: strings.Trim(path, "/")}
}

func (s *store) key(name string) *string {
	return aws.String(storepath.Prefix(s.root) + name)
}
