package s3

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/delta/delta/logstore/internal/storepath"
)

// SignedURL returns a URL at which anyone can GET one file for some time. It fails with
// errors.ErrUnsupported if no URL is sure to work for that long without headers.
func (s *store) SignedURL(ctx context.Context, name string, lifetime time.Duration) (string, error) {
	if err := storepath.Check(name); err != nil {
		return "", err
	}
	client := s.bucket.client.Load()
	provider := client.Options().Credentials
	isAnonymous := provider == nil || aws.IsCredentialsProvider(provider, aws.AnonymousCredentials{})
	// A catalog's credentials, and the sessions of a directory bucket, end within minutes.
	if isAnonymous || s.bucket.vendor != nil || s.bucket.isDirectory() || s.bucket.requesterPays {
		return "", errors.ErrUnsupported
	}
	credentials, err := provider.Retrieve(ctx)
	if err != nil {
		return "", err
	}
	// A URL dies with the credentials that signed it.
	if credentials.CanExpire && time.Until(credentials.Expires) < lifetime {
		return "", errors.ErrUnsupported
	}
	input := &awss3.GetObjectInput{Bucket: &s.bucket.name, Key: s.key(name)}
	request, err := awss3.NewPresignClient(client).PresignGetObject(ctx, input, awss3.WithPresignExpires(lifetime))
	if err != nil {
		return "", err
	}
	if request.SignedHeader.Del("Host"); len(request.SignedHeader) > 0 {
		return "", errors.ErrUnsupported
	}
	return request.URL, nil
}
