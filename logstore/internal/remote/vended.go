package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/vended"
)

// Credential returns what a catalog gives for the attempt that was given ctx.
func Credential(ctx context.Context, source *vended.Source) (vended.Credential, error) {
	call := callIn(ctx)
	if call == nil {
		return vended.Credential{}, &Error{Unsent: true, Message: "a catalog gives credentials only for requests about files"}
	}
	onlyReads := call.op == "read" || call.op == "stat" || call.op == "list"
	credential, err := source.For(ctx, call.path, !onlyReads)
	if err != nil {
		return credential, withoutCredentials(err)
	}
	call.credential.Store(&credential)
	return credential, nil
}

// withoutCredentials keeps only some kinds of the catalog's error. That its request
// had no effect, above all, says nothing of an earlier attempt at the store.
func withoutCredentials(cause error) *Error {
	failure := &Error{Unsent: true, Message: cause.Error()}
	for _, kind := range []error{fs.ErrPermission, errs.ErrReplaced, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(cause, kind) {
			failure.Kind = kind
		}
	}
	return failure
}

// RetireCredential has the next attempt get another, and reports whether this one had any from a catalog.
func RetireCredential(ctx context.Context) bool {
	credential := callIn(ctx).credential.Swap(nil)
	if credential != nil {
		credential.Retire()
	}
	return credential != nil
}

// Bearer says how a cloud takes a token.
type Bearer struct {
	Attach    func(request *http.Request, token string)
	IsExpired func(reply *http.Response) bool
}

// WithTokens returns a sender that gives each request a catalog's token. The refusal
// of one as expired is an [Error] that is worth another attempt.
func (l *Link) WithTokens(source *vended.Source, bearer Bearer, next http.RoundTripper) Sender {
	return func(request *http.Request) (*http.Response, error) {
		if isRedirectedElsewhere(request) {
			return next.RoundTrip(request)
		}
		ctx := request.Context()
		credential, err := Credential(ctx, source)
		if err != nil {
			return Unsent(request, err)
		}
		request = request.Clone(ctx)
		bearer.Attach(request, credential.Token)
		reply, err := next.RoundTrip(request)
		if err != nil || !bearer.IsExpired(reply) {
			return reply, err
		}
		_ = reply.Body.Close()
		credential.Retire()
		message := fmt.Sprintf("%s answered %d: it does not take the credentials that the catalog gives", l.Service, reply.StatusCode)
		return nil, &Error{Status: reply.StatusCode, Retry: Briefly, Message: message}
	}
}

func isRedirectedElsewhere(request *http.Request) bool {
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	return first.URL.Scheme != request.URL.Scheme || first.URL.Host != request.URL.Host
}
