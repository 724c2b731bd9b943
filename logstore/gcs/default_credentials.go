package gcs

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"
	htransport "google.golang.org/api/transport/http"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

// defaultCredentials looks for the machine's at the first request, as a catalog may give others before that.
type defaultCredentials struct {
	ctx     context.Context
	timeout time.Duration
	next    http.RoundTripper

	mu      sync.Mutex
	signing http.RoundTripper
}

func (d *defaultCredentials) RoundTrip(request *http.Request) (*http.Response, error) {
	signing, err := d.find()
	if err != nil {
		return remote.Unsent(request, err)
	}
	return signing.RoundTrip(request)
}

func (d *defaultCredentials) find() (http.RoundTripper, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.signing != nil {
		return d.signing, nil
	}
	// A token is small, so its time-out is one for the whole request.
	ctx := context.WithValue(d.ctx, oauth2.HTTPClient, &http.Client{Timeout: d.timeout})
	signing, err := htransport.NewTransport(ctx, d.next, silent, option.WithScopes(storage.DevstorageReadWriteScope), option.WithTelemetryDisabled())
	if err != nil {
		return nil, &remote.Error{Unsent: true, Message: "find Google credentials: " + redact.Reply(err.Error()) +
			"; a public bucket needs none (deltactl --anonymous, or GOOGLE_SKIP_SIGNATURE=true)"}
	}
	d.signing = signing
	return signing, nil
}
