package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/delta/delta/internal/base/redact"
)

const (
	requestTimeout  = 30 * time.Second
	defaultAttempts = 10
	longestPause    = 5 * time.Second
)

func newClient(ctx context.Context, opts *Options) (*client, error) {
	settings, err := loadSettings(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %s", redact.Reply(err.Error()))
	}
	c := &client{
		region: cmp.Or(opts.Region, settings.Region), catalogID: opts.CatalogID,
		credentials: settings.Credentials, http: settings.HTTPClient,
		retryer: retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff = cmp.Or(settings.RetryMaxAttempts, defaultAttempts), longestPause
		}),
	}
	if settings.Retryer != nil {
		c.retryer = settings.Retryer()
	}
	if c.http == nil {
		c.http = awshttp.NewBuildableClient()
	}
	switch {
	case c.region == "":
		return nil, errors.New("each region has its own Glue catalog: set the catalog's region, or AWS_REGION")
	case strings.Trim(c.region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		return nil, fmt.Errorf("%.40q is not the name of a region", c.region)
	case c.credentials == nil:
		return nil, errors.New("the AWS configuration has no credentials")
	}
	if c.endpoint = cmp.Or(opts.Endpoint, configuredEndpoint(ctx, settings)); c.endpoint == "" {
		c.endpoint, err = regionalEndpoint(ctx, settings, c.region)
		return c, err
	}
	parsed, err := url.Parse(c.endpoint)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the Glue endpoint must be an https:// or http:// URL without credentials or a query")
	}
	return c, nil
}

func loadSettings(ctx context.Context, opts *Options) (aws.Config, error) {
	if opts.Config != nil {
		return *opts.Config, nil
	}
	// The sources of credentials have no time-out of their own.
	timed := awshttp.NewBuildableClient().WithTimeout(requestTimeout)
	return config.LoadDefaultConfig(ctx, config.WithRegion(opts.Region), config.WithLogger(logging.Nop{}), config.WithHTTPClient(timed),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = timed }))
}

// setting returns the first value that the environment or the profile has, through an interface that only some of them implement.
func setting[Source, Value any](ctx context.Context, settings aws.Config, get func(Source, context.Context) (Value, bool, error)) (none Value) {
	for _, candidate := range settings.ConfigSources {
		if source, ok := candidate.(Source); ok {
			if value, found, err := get(source, ctx); found && err == nil {
				return value
			}
		}
	}
	return none
}

type (
	ignoreSource interface {
		GetIgnoreConfiguredEndpoints(context.Context) (bool, bool, error)
	}
	endpointSource interface {
		GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
	}
	fipsSource interface {
		GetUseFIPSEndpoint(context.Context) (aws.FIPSEndpointState, bool, error)
	}
	dualStackSource interface {
		GetUseDualStackEndpoint(context.Context) (aws.DualStackEndpointState, bool, error)
	}
)

// configuredEndpoint has the SDK's order: the variable for Glue, the one for all services, and then the same two in the profile.
func configuredEndpoint(ctx context.Context, settings aws.Config) string {
	general := aws.ToString(settings.BaseEndpoint)
	if setting(ctx, settings, ignoreSource.GetIgnoreConfiguredEndpoints) || os.Getenv("AWS_ENDPOINT_URL") != "" && os.Getenv("AWS_ENDPOINT_URL_GLUE") == "" {
		return general
	}
	return cmp.Or(setting(ctx, settings, func(source endpointSource, ctx context.Context) (string, bool, error) {
		return source.GetServiceBaseEndpoint(ctx, "Glue")
	}), general)
}

func regionalEndpoint(ctx context.Context, settings aws.Config, region string) (string, error) {
	host, domain, dualStackDomain := "glue", "amazonaws.com", "api.aws"
	switch {
	case strings.HasPrefix(region, "cn-"):
		domain, dualStackDomain = "amazonaws.com.cn", "api.amazonwebservices.com.cn"
	case strings.HasPrefix(region, "eusc-"):
		domain, dualStackDomain = "amazonaws.eu", "api.amazonwebservices.eu"
	case strings.Contains(region, "-iso"):
		return "", fmt.Errorf("the Glue endpoint of the isolated region %s must be given: set the catalog's url", region)
	}
	if setting(ctx, settings, fipsSource.GetUseFIPSEndpoint) == aws.FIPSEndpointStateEnabled {
		host = "glue-fips"
	}
	if setting(ctx, settings, dualStackSource.GetUseDualStackEndpoint) == aws.DualStackEndpointStateEnabled {
		domain = dualStackDomain
	}
	return "https://" + host + "." + region + "." + domain, nil
}
