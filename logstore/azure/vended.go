package azure

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
)

// WithCredentials implements vended.Taker.
func (s *store) WithCredentials(_ context.Context, source *vended.Source) (logstore.Store, error) {
	target, err := targetOf(s.address, s.endpoint)
	if err != nil {
		return nil, err
	}
	other, transport := *s, s.link.WithTokens(source, sasToken, s.link.Watch(remote.NewTransport().RoundTrip))
	if other.client, err = container.NewClientWithNoCredential(target, sendingWith(transport)); err != nil {
		return nil, err
	}
	return &other, nil
}

// sasToken is how one from a catalog is sent.
var sasToken = remote.Bearer{
	Attach: func(request *http.Request, token string) {
		signature, _ := url.ParseQuery(strings.TrimPrefix(token, "?")) // Azure refuses what is left of a bad one
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+signature.Encode(), "&")
	},
	IsExpired: func(reply *http.Response) bool { return reply.Header.Get("X-Ms-Error-Code") == "AuthenticationFailed" },
}
