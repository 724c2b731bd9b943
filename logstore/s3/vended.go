package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
)

// WithCredentials implements vended.Taker.
func (s *store) WithCredentials(ctx context.Context, source *vended.Source) (logstore.Store, error) {
	b, err := newBucket(ctx, s.bucket.scheme, s.bucket.name, &s.bucket.options, source)
	if err != nil {
		return nil, err
	}
	return &store{bucket: b, root: s.root}, nil
}

// catalogCredentials is asked for each request, and must not be put into the
// SDK's cache: the answer depends on the file, and on whether it is written.
type catalogCredentials struct{ source *vended.Source }

func (c catalogCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credential, err := remote.Credential(ctx, c.source)
	return aws.Credentials{AccessKeyID: credential.KeyID, SecretAccessKey: credential.Secret, SessionToken: credential.Token}, err
}
