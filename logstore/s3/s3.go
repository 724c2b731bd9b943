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
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/storepath"
)

const (
	idleConnections = 256
	replyTimeout    = 2 * time.Minute
	maxAttempts     = 6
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
}

// New returns the store at location, s3://bucket/prefix, whose prefix is taken
// as written, not unescaped. It sends no request.
func New(ctx context.Context, location string, opts *Options) (logstore.Store, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	name, root, _ := strings.Cut(rest, "/")
	// A secret may hold a slash, which hides the "@". No error quotes the location.
	if strings.ContainsAny(name, ":@") {
		return nil, errors.New("an S3 URL cannot hold credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	root = strings.Trim(root, "/")
	if scheme != "s3" && scheme != "s3a" || name == "" || storepath.CheckDir(root) != nil {
		return nil, errors.New("not an S3 location: write s3://bucket/prefix")
	}
	cfg, err := loadConfig(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	b := &bucket{scheme: scheme, name: name, probe: newProbe()}
	b.ignoreDynamo = opts != nil && opts.IgnoreDynamoDB
	b.client = awss3.NewFromConfig(cfg, func(o *awss3.Options) {
		b.amazon = isAmazon(o)
		tuneClient(o, b.amazon)
		addMiddleware(o, encryptionOf(opts))
	})
	return &store{bucket: b, root: root}, nil
}

// bucket is what the stores of one client share.
type bucket struct {
	client *awss3.Client
	scheme string
	name   string
	amazon bool
	probe  *probe

	ignoreDynamo bool
	// refusesCondition is set once the endpoint has answered If-None-Match with 501.
	refusesCondition atomic.Bool
}

type store struct {
	bucket *bucket
	root   string // no slash at either end

	// freeOfDynamo holds until a race is lost, as the winner may use DynamoDB.
	freeOfDynamo atomic.Bool
}

func (s *store) URL() string {
	return strings.TrimSuffix(s.bucket.scheme+"://"+s.bucket.name+"/"+s.root, "/")
}

func (s *store) Reroot(path string) logstore.Store {
	return &store{bucket: s.bucket, root: strings.Trim(path, "/")}
}

func (s *store) key(name string) *string {
	return aws.String(storepath.Prefix(s.root) + name)
}

func loadConfig(ctx context.Context, opts *Options) (cfg aws.Config, err error) {
	if opts != nil && opts.Config != nil {
		cfg = opts.Config.Copy()
	} else if cfg, err = config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{})); err != nil {
		return cfg, err
	}
	if cfg.Region == "" {
		cfg.Region = "us-east-1"
	}
	if cfg.Retryer == nil && cfg.RetryMode != aws.RetryModeAdaptive {
		cfg.Retryer = func() aws.Retryer { return newRetryer() }
	}
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTransportOptions(func(t *http.Transport) {
			// With the SDK's ten, parallel reads would dial for most requests.
			t.MaxIdleConns = max(t.MaxIdleConns, idleConnections)
			t.MaxIdleConnsPerHost = max(t.MaxIdleConnsPerHost, idleConnections)
			if t.ResponseHeaderTimeout == 0 {
				t.ResponseHeaderTimeout = replyTimeout
			}
		})
	}
	return cfg, nil
}

// newRetryer waits tens of milliseconds where the SDK waits seconds, as a
// commit is held up meanwhile.
func newRetryer(alsoRetry ...retry.IsErrorRetryable) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.RateLimiter = ratelimit.None
		o.Retryables = append(o.Retryables, alsoRetry...)
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			ceiling := 20 * time.Millisecond << min(attempt, 7)
			if statusOf(err) == http.StatusServiceUnavailable {
				ceiling *= 4 // S3 is asking for a slower pace
			}
			return rand.N(ceiling), nil
		})
	})
}

func tuneClient(o *awss3.Options, amazon bool) {
	o.DisableLogOutputChecksumValidationSkipped = true
	if host := endpointHost(o); host == "localhost" || net.ParseIP(host) != nil || host != "" && !strings.Contains(host, ".") {
		// Such a host has no subdomain for the bucket.
		o.UsePathStyle = true
	}
	if !amazon {
		// Many other stores mistake the SDK's trailing checksums for content.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}
}

func endpointHost(o *awss3.Options) string {
	endpoint, err := url.Parse(aws.ToString(o.BaseEndpoint))
	if err != nil {
		return ""
	}
	return endpoint.Hostname()
}

func isAmazon(o *awss3.Options) bool {
	if o.EndpointResolver != nil { //nolint:staticcheck // Callers still set it, and it may point anywhere.
		return false
	}
	if o.BaseEndpoint == nil {
		return true
	}
	// Load balancers and EC2 hosts, which may front any store, share the domain.
	host := "." + strings.TrimSuffix(endpointHost(o), ".cn")
	return strings.HasSuffix(host, ".amazonaws.com") && strings.Contains(host, ".s3.")
}
