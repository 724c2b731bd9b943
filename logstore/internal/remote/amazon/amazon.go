// Package amazon fits the AWS SDK's clients, for S3 and DynamoDB, to package remote.
package amazon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

// DefaultRegion is the region if none is set. It is also Spark's for DynamoDB, whatever is set.
const DefaultRegion = "us-east-1"

// LoadConfig returns a copy of given, or if that is nil, the standard settings.
// It passes their limit of attempts on to the link.
func LoadConfig(ctx context.Context, link *remote.Link, given *aws.Config) (cfg aws.Config, err error) {
	if given != nil {
		cfg = given.Copy()
	} else if cfg, err = loadStandard(ctx, link); err != nil {
		return cfg, fmt.Errorf("load the AWS configuration: %s", redact.Reply(err.Error()))
	}
	if cfg.Region == "" {
		cfg.Region = DefaultRegion
	}
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns = max(t.MaxIdleConns, remote.IdleConnections)
			t.MaxIdleConnsPerHost = max(t.MaxIdleConnsPerHost, remote.IdleConnections)
		})
	}
	link.MaxAttempts = cfg.RetryMaxAttempts
	return cfg, nil
}

// loadStandard gives the sources of credentials a time-out. Their replies are
// small, so it is one for the whole request.
func loadStandard(ctx context.Context, link *remote.Link) (aws.Config, error) {
	timed := awshttp.NewBuildableClient().WithTimeout(link.StallTimeout)
	cfg, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}), config.WithHTTPClient(timed),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = timed }))
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTimeout(0)
	}
	return cfg, err
}

// CheckEndpoint refuses what the SDK would refuse by quoting it, password and all.
func CheckEndpoint(service string, endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	parsed, err := url.Parse(*endpoint)
	if err != nil || parsed.Host == "" || parsed.RawQuery != "" || parsed.Fragment != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("the " + service + " endpoint must be an http:// or https:// URL without a query: check AWS_ENDPOINT_URL")
	}
	return nil
}
