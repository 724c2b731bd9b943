package gcs

import (
	"context"
	"net/http"

	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
)

// WithCredentials implements vended.Taker.
func (s *store) WithCredentials(ctx context.Context, source *vended.Source) (logstore.Store, error) {
	return s.connect(ctx, source)
}

// accessToken is how one from a catalog is sent.
var accessToken = remote.Bearer{
	Attach:    func(request *http.Request, token string) { request.Header.Set("Authorization", "Bearer "+token) },
	IsExpired: func(reply *http.Response) bool { return reply.StatusCode == http.StatusUnauthorized },
}
