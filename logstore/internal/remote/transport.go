package remote

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// IdleConnections is enough that parallel reads do not dial for most requests.
	IdleConnections = 256
	// largestDocument bounds a reply that is no download. DynamoDB's pages have 1 MB.
	largestDocument = 16 << 20
	// chunkedRead bounds a read of a chunked body, which returns only when it is full.
	chunkedRead = 16 << 10
)

// NewTransport has no time-outs of its own, as it goes beneath a [Link.Watch].
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           new(net.Dialer).DialContext,
		MaxIdleConnsPerHost:   IdleConnections,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   time.Minute, // a handshake outlives the request that began it
		ExpectContinueTimeout: time.Second,
	}
}

// NewClient returns a client that does not follow a write's redirect with a GET,
// whose success would pass for that of the write.
func NewClient(transport http.RoundTripper) *http.Client {
	const mostRedirects = 10
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.Method != via[0].Method || len(via) == mostRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// Sender is an http.RoundTripper, and an HTTP client as AWS wants one.
type Sender func(*http.Request) (*http.Response, error)

// RoundTrip sends a request.
func (s Sender) RoundTrip(request *http.Request) (*http.Response, error) { return s(request) }

// Do sends a request.
func (s Sender) Do(request *http.Request) (*http.Response, error) { return s(request) }

// Watch returns a sender that abandons a request on which nothing moves. Its
// errors, and those of the bodies that it returns, are of type *[Error].
func (l *Link) Watch(next Sender) Sender {
	return func(request *http.Request) (*http.Response, error) {
		call, timeout := callIn(request.Context()), l.StallTimeout
		if call != nil {
			timeout = time.Duration(call.replyTimeout.Load())
			call.reply.Store(nil)
		}
		request, watch := startWatchdog(request, timeout)
		reply, err := next(request)
		watch.rest()
		if err != nil {
			watch.stop()
			return nil, l.unanswered(watch, err)
		}
		l.answered.Store(true)
		body := &watchedBody{ReadCloser: reply.Body, link: l, watch: watch, timeout: min(timeout, l.StallTimeout), chunked: len(reply.TransferEncoding) > 0}
		reply.Body = body
		// A caller's own client may follow a write's redirect with a GET, whose success proves nothing.
		if reply.Request != nil && reply.Request.Method != request.Method {
			_ = body.Close()
			return nil, Incomplete(l.Service, "a write was redirected to a page")
		}
		if request.Method != http.MethodGet || reply.StatusCode >= http.StatusMultipleChoices {
			if err := readWhole(reply); err != nil {
				return nil, err
			}
		}
		if call != nil {
			call.reply.Store((*Answer)(reply))
		}
		return reply, nil
	}
}

// readWhole makes a failure of the body one of the request. The SDKs would drop
// it, or judge by half of a document.
func readWhole(reply *http.Response) error {
	document, err := io.ReadAll(io.LimitReader(reply.Body, largestDocument))
	_ = reply.Body.Close()
	if err != nil && reply.StatusCode != http.StatusUnauthorized && reply.StatusCode != http.StatusForbidden {
		return err
	} else if err != nil {
		document = nil // the status says enough, and waiting would not change it
	}
	reply.Body = heldBody{bytes.NewReader(document), document}
	return nil
}

type heldBody struct {
	io.Reader
	document []byte
}

func (heldBody) Close() error { return nil }

// Answer is a reply that is only looked at. Its body is the SDK's to read and close.
type Answer http.Response

// Document returns the body of any reply but a successful GET, however much of it has been read.
func (a *Answer) Document() []byte {
	held, _ := a.Body.(heldBody)
	return held.document
}

func (l *Link) unanswered(watch *watchdog, err error) *Error {
	failure := *NoReply(l.Service, err)
	stalled, connected, dialled := watch.outcome()
	if stalled > 0 {
		failure = Error{Message: fmt.Sprintf("no reply from %s: nothing moved for %v", l.Service, stalled.Round(time.Millisecond)), stalled: stalled, awaitedReply: connected}
	}
	// A caller's own client need not report its connections.
	network, isNetwork := errors.AsType[*net.OpError](err)
	failure.Unsent = failure.Unsent || !connected && (dialled || isNetwork && network.Op == "dial")
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Kind = errors.Join(ErrUnknownHost, failure.Kind)
		failure.Message = "no reply from " + l.Service + ": " + lookup.Error()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	hungUp := stalled > 0 || isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case untrusted:
		failure.Retry, failure.Kind = Briefly, ErrUnknownHost
	case l.Answered(), hungUp && !failure.Unsent:
		failure.Retry = Patiently
	default:
		failure.Retry = Briefly
	}
	return &failure
}

// ErrUnknownHost is the kind of an [Error] for a name that has no address, or no valid certificate.
var ErrUnknownHost = errors.New("unknown host")

// watchedBody is timed only inside Read, so its reader may be as slow as it likes.
type watchedBody struct {
	io.ReadCloser
	link    *Link
	watch   *watchdog
	timeout time.Duration
	chunked bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.chunked {
		p = p[:min(len(p), chunkedRead)]
	}
	b.watch.await(b.timeout)
	n, err := b.ReadCloser.Read(p)
	b.watch.rest()
	if err == nil || err == io.EOF {
		return n, err
	}
	failure := *NoReply(b.link.Service, err)
	if stalled, _, _ := b.watch.outcome(); stalled > 0 {
		failure = Error{Message: fmt.Sprintf("the reply from %s stalled: nothing moved for %v", b.link.Service, stalled), stalled: stalled}
	}
	failure.Retry = Patiently
	return n, &failure
}

func (b *watchedBody) Close() error {
	defer b.watch.stop()
	return b.ReadCloser.Close()
}
