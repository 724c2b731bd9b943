// Package gcs keeps tables on Google Cloud Storage, through its JSON API.
// Importing it adds gs:// to [logstore.Open].
package gcs

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

func init() {
	logstore.Register("gs", func(ctx context.Context, location string) (logstore.Store, error) {
		return New(ctx, location, nil)
	})
}

// Options configures a store. Nil means Application Default Credentials or, if
// STORAGE_EMULATOR_HOST is set, that endpoint and no credentials.
type Options struct {
	// TokenSource gives the credentials.
	TokenSource oauth2.TokenSource
	// HTTPClient sends every request, in place of TokenSource. It must add the
	// credentials itself, and must not repeat requests.
	HTTPClient *http.Client
	// Endpoint replaces https://storage.googleapis.com.
	Endpoint string
	// Anonymous sends no credentials, as does GOOGLE_SKIP_SIGNATURE=true. It gives
	// way to TokenSource and HTTPClient.
	Anonymous bool
	// BillingProject pays for the requests to a Requester Pays bucket. If empty, it
	// is GOOGLE_CLOUD_QUOTA_PROJECT.
	BillingProject string

	// StallTimeout is how long nothing may move before a request is sent again.
	// If 0, it is DELTA_STALL_TIMEOUT, or else 20 seconds.
	StallTimeout time.Duration
	// RetryFor is how long a request that fails for a passing reason is repeated.
	// If 0, it is DELTA_RETRY_FOR, or else 4 minutes. If negative, none is.
	RetryFor time.Duration
	// Logger takes a warning while requests wait. Nil is slog.Default.
	Logger *slog.Logger
}

// New returns the store at location, gs://bucket/prefix, whose prefix is taken
// as written, not unescaped. It sends no request, and looks for the default
// credentials only when the first needs them.
func New(ctx context.Context, location string, opts *Options) (logstore.Store, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, root, _ := strings.Cut(rest, "/")
	// A secret may hold a slash, which hides the "@". No error quotes the location.
	if strings.ContainsAny(bucket, ":@") || strings.Contains(rest, "?") || redact.HoldsSecret(location) {
		return nil, errors.New("a gs:// URL cannot hold credentials or a query: set GOOGLE_APPLICATION_CREDENTIALS")
	}
	root = strings.Trim(root, "/")
	if !strings.EqualFold(scheme, "gs") || bucket == "" || storepath.CheckDir(root) != nil {
		return nil, errors.New("not a Google Cloud Storage location: write gs://bucket/prefix")
	}
	opts = cmp.Or(opts, &Options{})
	link, err := remote.NewLink(serviceName, remote.Settings{StallTimeout: opts.StallTimeout, RetryFor: opts.RetryFor, Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	s := &store{link: link, bucket: bucket, root: root, options: *opts}
	return s.connect(ctx, nil)
}

// connect takes a nil source for the credentials of the options, or the machine's.
func (s *store) connect(ctx context.Context, source *vended.Source) (logstore.Store, error) {
	// The context outlives this call, to refresh tokens.
	service, err := newService(context.WithoutCancel(ctx), s.link, &s.options, source)
	if err != nil {
		return nil, err
	}
	connected := *s
	connected.objects = service.Objects
	return &connected, nil
}

type store struct {
	objects *storage.ObjectsService
	link    *remote.Link
	bucket  string
	root    string // no slash at either end
	options Options
}

func (*store) Capabilities() logstore.Capabilities { return remote.Capabilities }

func (s *store) URL() string { return strings.TrimSuffix("gs://"+s.bucket+"/"+s.root, "/") }

func (s *store) Reroot(path string) logstore.Store {
	other := *s
	other.root = strings.Trim(path, "/")
	return &other
}

func (s *store) key(name string) string { return storepath.Prefix(s.root) + name }

// silent keeps the SDK from printing requests, tokens included.
var silent = option.WithLogger(slog.New(slog.DiscardHandler))

func newService(ctx context.Context, link *remote.Link, opts *Options, source *vended.Source) (*storage.Service, error) {
	endpoint, emulated := opts.Endpoint, false
	if host := os.Getenv("STORAGE_EMULATOR_HOST"); endpoint == "" && host != "" {
		endpoint, emulated = host, true
		if !strings.Contains(host, "://") {
			endpoint = "http://" + host
		}
	}
	settings := []option.ClientOption{silent}
	if endpoint != "" {
		parsed, err := url.Parse(endpoint)
		if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, errors.New("the Google Cloud Storage endpoint is not an http:// or https:// URL")
		}
		settings = append(settings, option.WithEndpoint(parsed.Scheme+"://"+parsed.Host+"/storage/v1/"))
	}
	client, err := newClient(ctx, link, opts, source, emulated)
	if err != nil {
		return nil, err
	}
	return storage.NewService(ctx, append(settings, option.WithHTTPClient(client))...)
}

func newClient(ctx context.Context, link *remote.Link, opts *Options, source *vended.Source, emulated bool) (*http.Client, error) {
	project := cmp.Or(opts.BillingProject, os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"))
	if source != nil {
		return remote.NewClient(link.WithTokens(source, accessToken, billTo(project, link.Watch(remote.NewTransport().RoundTrip)))), nil
	}
	if opts.HTTPClient != nil {
		return remote.NewClient(billTo(project, link.Watch(opts.HTTPClient.Do))), nil
	}
	anonymous, err := remote.Switch(opts.Anonymous, "GOOGLE_SKIP_SIGNATURE")
	if err != nil {
		return nil, err
	}
	transport := billTo(project, link.Watch(remote.NewTransport().RoundTrip))
	switch {
	case opts.TokenSource != nil:
		transport = &oauth2.Transport{Source: oauth2.ReuseTokenSource(nil, copiedTokens{opts.TokenSource}), Base: transport}
	case !emulated && !anonymous:
		transport = &defaultCredentials{ctx: ctx, timeout: link.StallTimeout, next: transport}
	}
	return remote.NewClient(signer{transport}), nil
}

// billTo names the project that pays, if there is one.
func billTo(project string, next remote.Sender) http.RoundTripper {
	if project == "" {
		return next
	}
	return remote.Sender(func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		request.Header.Set("X-Goog-User-Project", project)
		return next(request)
	})
}

// copiedTokens lets stores share a source: oauth2's cache writes to the token it is given.
type copiedTokens struct{ source oauth2.TokenSource }

func (c copiedTokens) Token() (*oauth2.Token, error) {
	token, err := c.source.Token()
	if err != nil {
		return nil, err
	}
	own := *token
	return &own, nil
}
