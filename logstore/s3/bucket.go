package s3

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/amazon"
)

const serviceName = "S3"

// bucket is what the stores of one client share.
type bucket struct {
	// client is replaced when the bucket turns out to be elsewhere.
	client atomic.Pointer[awss3.Client]
	link   *remote.Link
	scheme string
	name   string
	amazon bool
	probe  *probe
	// options are those that it was made with.
	options Options
	// vendor is nil unless a catalog gives the credentials.
	vendor *vended.Source

	// styleIsGuess says that the endpoint may or may not have a subdomain for the bucket.
	styleIsGuess  bool
	sendsMD5      bool
	requesterPays bool
	ignoreDynamo  bool
	// refusesCondition is set once the endpoint has answered If-None-Match with 501.
	refusesCondition atomic.Bool
}

func newBucket(ctx context.Context, scheme, name string, opts *Options, vendor *vended.Source) (_ *bucket, err error) {
	b := &bucket{scheme: scheme, name: name, probe: newProbe(), options: *opts, vendor: vendor, ignoreDynamo: opts.IgnoreDynamoDB}
	style := strings.ToLower(cmp.Or(opts.AddressingStyle, os.Getenv("AWS_S3_ADDRESSING_STYLE"), "auto"))
	if style != "auto" && style != "path" && style != "virtual" {
		return nil, fmt.Errorf("%q is no addressing style of S3: use path, virtual or auto", style)
	}
	if b.requesterPays, err = requesterPays(opts); err != nil {
		return nil, err
	}
	anonymous, err := isAnonymous(opts)
	if err != nil {
		return nil, err
	}
	b.link, err = remote.NewLink(serviceName, remote.Settings{StallTimeout: opts.StallTimeout, RetryFor: opts.RetryFor, Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	cfg, err := amazon.LoadConfig(ctx, b.link, opts.Config)
	if err != nil {
		return nil, err
	}
	client := awss3.NewFromConfig(cfg, func(o *awss3.Options) {
		b.amazon = isAmazon(o)
		o.Retryer, o.HTTPClient = aws.NopRetryer{}, b.link.Watch(o.HTTPClient.Do)
		o.APIOptions = append(o.APIOptions, encryptionOf(opts).addTo)
		if b.requesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
		if b.vendor != nil {
			o.Credentials = catalogCredentials{b.vendor}
		} else if anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
		b.chooseStyle(o, style)
		b.chooseChecksums(o)
	})
	b.client.Store(client)
	return b, amazon.CheckEndpoint(serviceName, client.Options().BaseEndpoint)
}

// isAnonymous lets no variable, which may be set for another tool, drop a caller's own credentials.
func isAnonymous(opts *Options) (bool, error) {
	if opts.Config != nil && opts.Config.Credentials != nil {
		return opts.Anonymous, nil
	}
	return remote.Switch(opts.Anonymous, "AWS_SKIP_SIGNATURE")
}

// requesterPays also takes the value of the header, which other tools put in the variable.
func requesterPays(opts *Options) (bool, error) {
	const variable = "AWS_REQUEST_PAYER"
	return remote.Switch(opts.RequesterPays || os.Getenv(variable) == "requester", variable)
}

func (b *bucket) chooseStyle(o *awss3.Options, style string) {
	switch host := endpointHost(o); {
	case style != "auto":
		o.UsePathStyle = style == "path"
	case net.ParseIP(host) != nil, host != "" && !strings.Contains(host, "."):
		o.UsePathStyle = true // such a host has no subdomains
	default:
		b.styleIsGuess = !b.amazon && !o.UsePathStyle && !b.isDirectory()
	}
}

// chooseChecksums gives every upload one, as Object Lock requires, unless the SDK's
// setting declines that.
func (b *bucket) chooseChecksums(o *awss3.Options) {
	o.DisableLogOutputChecksumValidationSkipped = true
	wanted := o.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired
	switch {
	case !b.amazon && !b.isDirectory():
		// Many other stores mistake the SDK's trailing checksums for content. Content-MD5 is as old as S3.
		b.sendsMD5 = wanted
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	case wanted:
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported
	}
}

// isDirectory reports whether the name is that of a directory bucket, or of an access point for one.
func (b *bucket) isDirectory() bool {
	return strings.HasSuffix(b.name, "--x-s3") || strings.HasSuffix(b.name, "--xa-s3")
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
