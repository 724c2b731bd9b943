package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore"
)

// Persistence says for how long a failed request is worth repeating.
type Persistence int

const (
	// Never is for a failure that would only happen again.
	Never Persistence = iota
	// Briefly is for a failure that a wrong setting would cause as well.
	Briefly
	// Patiently is for a service that is there, and in trouble.
	Patiently
)

// statusClientClosed is what nginx and Google answer when a request was cut short.
const statusClientClosed = 499

// Error is a failed request. It stands in for the SDK's error and does not wrap
// it, as that one holds the request, with its token or signed URL.
type Error struct {
	Message string
	// Status is the reply's, or 0 if there was none.
	Status int
	// Unsent says that the request never left.
	Unsent bool
	Retry  Persistence
	// Kind is what errors.Is finds, such as fs.ErrNotExist. It may be nil.
	Kind error

	// stalled is how long nothing moved before the request was abandoned.
	stalled time.Duration
	// awaitedReply says that it had a connection, and that no reply had begun.
	awaitedReply bool
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

// Is tells a denial as a disk does.
func (e *Error) Is(target error) bool {
	return target == fs.ErrPermission && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
}

// final returns a copy that no call repeats.
func (e *Error) final(note string) error {
	last := *e
	last.Retry = Never
	last.Message += note
	return &last
}

// Refusal describes a reply whose status is that of an error.
func Refusal(status int, message string) *Error {
	failure := &Error{Status: status, Message: message}
	switch status {
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusInsufficientStorage,
		http.StatusNetworkAuthenticationRequired:
	case http.StatusRequestTimeout, http.StatusTooManyRequests, statusClientClosed:
		failure.Retry = Patiently
	default:
		if status >= http.StatusInternalServerError {
			failure.Retry = Patiently
		}
	}
	return failure
}

// NoReply describes an error that came with no status, or with one of success.
func NoReply(service string, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	text := redact.Reply(err.Error())
	failure := &Error{Message: "no usable reply from " + service + ": " + text, Retry: Briefly}
	for _, kind := range []error{context.Canceled, context.DeadlineExceeded, io.ErrUnexpectedEOF} {
		if errors.Is(err, kind) {
			failure.Kind = kind
		}
	}
	// A proxy can end a body cleanly in its middle. Only the words of the XML or JSON parser tell.
	if strings.Contains(text, "unexpected EOF") || strings.Contains(text, "unexpected end of JSON") {
		failure.Retry = Patiently
	}
	return failure
}

// Incomplete describes a reply of success that lacks what it must hold. The SDKs
// take an empty body, or any other document, for a result with nothing in it.
func Incomplete(service, what string) *Error {
	return &Error{Message: "no usable reply from " + service + ": " + what, Retry: Briefly}
}

// StatusOf returns the HTTP status behind err, or 0.
func StatusOf(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Status
	}
	return 0
}

func certainlyFailed(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return errors.Is(err, logstore.ErrRejected)
	}
	switch failure.Status {
	case http.StatusRequestTimeout, statusClientClosed:
		return false // a proxy gave up, and the store behind it may not have
	case http.StatusNotImplemented:
		return true
	}
	return failure.Unsent || failure.Status >= 300 && failure.Status < 500
}

// Fail names the file in err. It passes nil through.
func Fail(op string, store logstore.Store, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: strings.TrimSuffix(store.URL()+"/"+name, "/"), Err: err}
}

// Unsent is what a transport returns for a request that it has no credentials for.
func Unsent(request *http.Request, cause error) (*http.Response, error) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, cause
}
