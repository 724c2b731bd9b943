// Package rest calls a catalog's JSON API: with a token or OAuth, with retries, and with
// errors that are safe to print and say whether a request may have had its effect.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
)

const (
	// maxReplyBytes is far above a page of tables, or the metadata of one.
	maxReplyBytes = 64 << 20

	defaultTimeout  = 30 * time.Second
	defaultRetryFor = time.Minute
	firstPause      = 50 * time.Millisecond
	longestPause    = 5 * time.Second
	// briefAttempts go to a server that cannot be reached or that crashes, which is more often a mistake than an outage.
	briefAttempts = 4
)

// Options describes a service.
type Options struct {
	// Service names it in messages, as in "Unity Catalog".
	Service string
	// URL is where its paths start.
	URL string
	Credentials
	// AllowHTTP lets secrets go unencrypted to another machine.
	AllowHTTP bool
	// HTTPClient may be nil.
	HTTPClient *http.Client
	// RetryFor is how long a request that fails for a passing reason is repeated. If 0, it is a minute; if negative, none is.
	RetryFor time.Duration
}

// Client is safe for concurrent use.
type Client struct {
	service, base string
	http          *http.Client
	tokens        *tokens
	retryFor      time.Duration
}

// New sends no request.
func New(options Options) (*Client, error) {
	if err := options.checkURL("URL", options.URL); err != nil {
		return nil, err
	}
	client := *cmp.Or(options.HTTPClient, &http.Client{Timeout: defaultTimeout})
	// A redirect could carry a secret elsewhere, or turn a commit into a read that succeeds.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	tokens, err := newTokens(options, &client)
	if err != nil {
		return nil, err
	}
	return &Client{
		service: options.Service, base: strings.TrimRight(options.URL, "/"), http: &client, tokens: tokens,
		retryFor: cmp.Or(options.RetryFor, defaultRetryFor),
	}, nil
}

func (o Options) checkURL(what, text string) error {
	parsed, err := url.Parse(text)
	switch {
	case redact.HoldsSecret(text) || strings.Contains(text, "#"):
		return fmt.Errorf("the %s of %s cannot hold credentials, a query or a fragment", what, o.Service)
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return fmt.Errorf("the %s of %s must start with https:// or http://, and a host", what, o.Service)
	}
	isLoopback := strings.EqualFold(parsed.Hostname(), "localhost") || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme == "http" && !isLoopback && !o.AllowHTTP && o.Token+o.ClientSecret != "" {
		return fmt.Errorf("the secret for %s would go to %s unencrypted: use https://, or set allow_http (AllowHTTP in Go)", o.Service, parsed.Host)
	}
	return nil
}

// Request is one call.
type Request struct {
	Method string
	// Path follows the service's URL. Build it with Path if it holds a name.
	Path  string
	Query url.Values
	// Body is sent as JSON, and the reply is decoded into Reply. Either may be nil.
	Body, Reply any
	// Repeatable says that a second arrival does no harm. A GET is so by itself.
	Repeatable bool
	// Final, if set, picks the errors that are not worth a retry, whatever their status.
	Final func(*Error) bool
}

// Path joins segments, each of which stays one whatever it holds.
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteByte('/')
		if segment == "." || segment == ".." {
			path.WriteString(strings.Repeat("%2E", len(segment)))
		} else {
			// Some servers decode a path as they do a form, where a plus is a space.
			path.WriteString(strings.ReplaceAll(url.PathEscape(segment), "+", "%2B"))
		}
	}
	return path.String()
}

// Do makes a call. Its error is an *Error, unless the body cannot be encoded.
func (c *Client) Do(ctx context.Context, request Request) error {
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = json.Marshal(request.Body); err != nil {
			return errs.Rejected(err)
		}
	}
	var waited time.Duration
	mayHaveLanded, hasRenewed := false, false
	for attempt := 1; ; attempt++ {
		started := time.Now()
		token, failure := c.tokens.current(ctx)
		if failure == nil {
			failure = c.send(ctx, request, body, token)
		}
		if failure == nil {
			return nil
		}
		mayHaveLanded = mayHaveLanded || failure.MayHaveLanded
		if failure.refusesToken() && !hasRenewed && c.tokens.forget(token) {
			hasRenewed = true
			continue
		}
		failure.Service, failure.MayHaveLanded = c.service, mayHaveLanded
		pause := max(failure.retryAfter, min(firstPause<<min(attempt, 10), longestPause)/2+rand.N(firstPause))
		if waited += time.Since(started) + pause; waited > c.retryFor || !request.mayRepeat(failure, attempt) {
			return failure
		}
		if err := env.Sleep(ctx, pause); err != nil {
			if !errors.Is(failure.cause, err) {
				failure.cause = errors.Join(failure.cause, err)
			}
			return failure
		}
	}
}

func (r Request) mayRepeat(failure *Error, attempt int) bool {
	if failure.MayHaveLanded && !r.Repeatable && r.Method != http.MethodGet || r.Final != nil && r.Final(failure) {
		return false
	}
	switch failure.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case 0, http.StatusRequestTimeout, http.StatusInternalServerError:
		return attempt < briefAttempts
	}
	return false
}

func (c *Client) send(ctx context.Context, request Request, body []byte, token string) *Error {
	target := c.base + request.Path
	if len(request.Query) > 0 {
		target += "?" + request.Query.Encode()
	}
	if err := ctx.Err(); err != nil {
		return &Error{cause: err}
	}
	var connection connectionWatch
	sent, err := http.NewRequestWithContext(connection.watch(ctx), request.Method, target, bytes.NewReader(body))
	if err != nil {
		return &Error{cause: err}
	}
	sent.Header.Set("Accept", "application/json")
	if body != nil {
		sent.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		sent.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := c.http.Do(sent)
	if err != nil {
		return &Error{cause: err, MayHaveLanded: !connection.neverMade(err)}
	}
	defer func() { _ = reply.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	switch {
	case reply.StatusCode/100 != 2:
		return refusal(reply, content, token)
	case err != nil:
		return &Error{cause: err, MayHaveLanded: true}
	case len(content) > maxReplyBytes:
		return &Error{Status: reply.StatusCode, MayHaveLanded: true, Message: fmt.Sprintf("its reply is longer than %d MiB", maxReplyBytes>>20)}
	case request.Reply != nil && errs.Decoding(func() error { return json.Unmarshal(content, request.Reply) }) != nil:
		// The decoder's words may quote the reply, and that may hold credentials.
		return &Error{Status: reply.StatusCode, MayHaveLanded: true, Message: "its reply to " + request.Path + " is not the JSON of its API: check its URL"}
	}
	return nil
}
