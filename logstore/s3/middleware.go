package s3

import (
	"context"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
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

func encryptionOf(opts *Options) (e Encryption) {
	if opts != nil {
		e = opts.Encryption
	}
	if e == (Encryption{}) && (opts == nil || opts.Config == nil) {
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

// addMiddleware makes every request of a client encrypt, and outlive its credentials.
func addMiddleware(o *awss3.Options, encryption Encryption) {
	encrypt := middleware.InitializeMiddlewareFunc("Encrypt",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			encryption.apply(in.Parameters)
			return next.HandleInitialize(ctx, in)
		})
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(encrypt, middleware.Before)
	})
	if cache, ok := o.Credentials.(*aws.CredentialsCache); ok {
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Finalize.Add(renewCredentials(cache), middleware.Before)
		})
	}
}

// renewCredentials repeats a request once with new credentials if S3 calls them
// expired. The SDK goes by its own clock alone, and does not retry that.
func renewCredentials(cache *aws.CredentialsCache) middleware.FinalizeMiddleware {
	return middleware.FinalizeMiddlewareFunc("RenewCredentials",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			request, ok := in.Request.(*smithyhttp.Request)
			if !ok {
				return next.HandleFinalize(ctx, in)
			}
			in.Request = request.Clone()
			out, metadata, err := next.HandleFinalize(ctx, in)
			// The reply to a HEAD has no body, and so no code.
			expired := isExpired(err) || request.Method == http.MethodHead && statusOf(err) == http.StatusBadRequest
			if !expired || request.RewindStream() != nil {
				return out, metadata, err
			}
			cache.Invalidate()
			in.Request = request
			return next.HandleFinalize(ctx, in)
		})
}

func isExpired(err error) bool {
	code := codeOf(err)
	return code == "ExpiredToken" || code == "TokenRefreshRequired"
}
