package s3

import (
	"context"
	"os"
	"strings"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
)

// Encryption says how S3 is to encrypt the files that we write. The zero value
// leaves that to the bucket's default.
type Encryption struct {
	// Algorithm is "AES256", "aws:kms" or "aws:kms:dsse". With a KMSKeyID, empty is "aws:kms".
	Algorithm string
	// KMSKeyID is the id, alias or ARN of a key.
	KMSKeyID string
	// BucketKey saves requests to KMS by using an S3 Bucket Key.
	BucketKey bool
}

func encryptionOf(opts *Options) Encryption {
	e := opts.Encryption
	if e == (Encryption{}) && opts.Config == nil {
		e.Algorithm, e.KMSKeyID = os.Getenv("AWS_SERVER_SIDE_ENCRYPTION"), os.Getenv("AWS_SSE_KMS_KEY_ID")
		e.BucketKey = strings.EqualFold(os.Getenv("AWS_SSE_BUCKET_KEY_ENABLED"), "true")
	}
	if e.Algorithm == "" && e.KMSKeyID != "" {
		e.Algorithm = string(types.ServerSideEncryptionAwsKms)
	}
	return e
}

// apply sets the encryption on each request that starts an object.
func (e Encryption) apply(input any) {
	var keyID *string
	var bucketKey *bool
	if e.KMSKeyID != "" {
		keyID = &e.KMSKeyID
	}
	if e.BucketKey {
		bucketKey = &e.BucketKey
	}
	switch in := input.(type) {
	case *awss3.PutObjectInput:
		in.ServerSideEncryption, in.SSEKMSKeyId, in.BucketKeyEnabled = types.ServerSideEncryption(e.Algorithm), keyID, bucketKey
	case *awss3.CreateMultipartUploadInput:
		in.ServerSideEncryption, in.SSEKMSKeyId, in.BucketKeyEnabled = types.ServerSideEncryption(e.Algorithm), keyID, bucketKey
	}
}

// addTo makes every request of a client ask for the encryption.
func (e Encryption) addTo(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Encrypt",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			e.apply(in.Parameters)
			return next.HandleInitialize(ctx, in)
		}), middleware.Before)
}
