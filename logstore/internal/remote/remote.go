// Package remote holds what the Google and Azure stores share: errors that are
// safe to print, retries, and reads that resume.
package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/delta/delta/internal/redact"
	"github.com/delta/delta/logstore"
)

const (
	idleConnections = 256
	replyTimeout    = 2 * time.Minute
	// MaxAttempts bounds the requests that one call makes.
	MaxAttempts = 6
)

// NewTransport keeps enough connections for parallel reads, and gives up on a silent server.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		MaxIdleConnsPerHost:   idleConnections,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: replyTimeout,
		ExpectContinueTimeout: time.Second,
	}
}

// Error is a failed request. It stands in for the SDK's error and does not wrap
// it, as that one holds the request, with its token or signed URL.
type Error struct {
	Message string
	// Status is the reply's, or 0 if there was none.
	Status int
	// Unsent says that the request never left.
	Unsent bool
	// Transient says that a request with no reply is worth repeating.
	Transient bool
	// Kind is what errors.Is finds, such as fs.ErrNotExist. It may be nil.
	Kind error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

// NoReply describes an error that came with no HTTP status.
func NoReply(service string, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	failure := &Error{Message: "no usable reply from " + service + ": " + redact.Reply(err.Error())}
	for _, kind := range []error{context.Canceled, context.DeadlineExceeded, io.ErrUnexpectedEOF} {
		if errors.Is(err, kind) {
			failure.Kind = kind
		}
	}
	operation, ok := errors.AsType[*net.OpError](err)
	failure.Unsent = ok && operation.Op == "dial"
	failure.Transient = true
	return failure
}

// StatusOf returns the HTTP status behind err, or 0.
func StatusOf(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Status
	}
	return 0
}

func isTransient(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch failure.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return failure.Transient
}

// Retry repeats attempt while it fails with an [Error] that may pass.
func Retry(ctx context.Context, attempt func() error) error {
	for count := 1; ; count++ {
		err := attempt()
		if count == MaxAttempts || !isTransient(err) {
			return err
		}
		ceiling := 20 * time.Millisecond << count
		if status := StatusOf(err); status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			ceiling *= 4 // the service is asking for a slower pace
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(ceiling)):
		}
	}
}

// Fail names the file in err. It passes nil through.
func Fail(op string, store logstore.Store, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: strings.TrimSuffix(store.URL()+"/"+name, "/"), Err: err}
}
