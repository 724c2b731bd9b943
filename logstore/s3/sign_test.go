package s3

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func TestNoURLIsSignedThatWouldOutliveItsCredentials(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	credentials := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "testkey", SecretAccessKey: "testsecret", CanExpire: true, Expires: time.Now().Add(time.Hour)}, nil
	})
	config := &aws.Config{Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1:9"), Credentials: credentials}
	sign := func(options Options, lifetime time.Duration) (string, error) {
		options.Config = config
		opened, err := New(t.Context(), "s3://lake/orders", &options)
		if err != nil {
			t.Fatal(err)
		}
		return opened.(*store).SignedURL(t.Context(), "k=a b/1.parquet", lifetime)
	}
	url, err := sign(Options{}, time.Minute)
	if err != nil || !strings.HasPrefix(url, "http://127.0.0.1:9/lake/orders/k%3Da%20b/1.parquet?") || !strings.Contains(url, "X-Amz-Expires=60&") {
		t.Errorf("got %s, %v", url, err)
	}
	if _, err := sign(Options{}, 2*time.Hour); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("past the credentials' end: %v", err)
	}
	for _, options := range []Options{{Anonymous: true}, {RequesterPays: true}} {
		if _, err := sign(options, time.Minute); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("with %+v: %v", options, err)
		}
	}
}
