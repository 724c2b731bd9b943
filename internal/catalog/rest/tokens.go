package rest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/delta/delta/internal/base/parallel"
)

// Credentials are a bearer token, or those of OAuth's client credentials flow, or none.
type Credentials struct {
	Token                  string
	ClientID, ClientSecret string
	// TokenURL is where a client gets its tokens, and Scope what it asks for there.
	TokenURL, Scope string
}

// tokens gives each request its bearer token.
type tokens struct {
	fixed string
	// oauth is nil unless tokens are fetched.
	oauth    *clientcredentials.Config
	http     *http.Client
	fetching parallel.Lock
	last     atomic.Pointer[oauth2.Token]
}

func newTokens(o Options, client *http.Client) (*tokens, error) {
	t := &tokens{fixed: strings.TrimSpace(o.Token), http: client, fetching: parallel.NewLock()}
	switch {
	case strings.ContainsFunc(t.fixed, unicode.IsControl):
		return nil, fmt.Errorf("the token for %s holds a line break or another control character", o.Service)
	case o.ClientID == "" && o.ClientSecret == "":
		return t, nil
	case o.Token != "":
		return nil, fmt.Errorf("give %s a token or a client's id and secret, not both", o.Service)
	case o.ClientID == "" || o.ClientSecret == "":
		return nil, fmt.Errorf("OAuth with %s needs both the client's id and its secret", o.Service)
	}
	t.oauth = &clientcredentials.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, TokenURL: o.TokenURL, Scopes: strings.Fields(o.Scope)}
	return t, o.checkURL("token URL", o.TokenURL)
}

// current fetches a token when the last is about to expire.
func (t *tokens) current(ctx context.Context) (string, *Error) {
	if t.oauth == nil {
		return t.fixed, nil
	}
	if err := t.fetching.Acquire(ctx); err != nil {
		return "", &Error{cause: err}
	}
	defer t.fetching.Release()
	if last := t.last.Load(); last.Valid() {
		return last.AccessToken, nil
	}
	token, err := t.oauth.Token(context.WithValue(ctx, oauth2.HTTPClient, t.http))
	if denied, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		failure := refusal(denied.Response, denied.Body, t.secretAsSent()...)
		failure.Message, failure.MayHaveLanded = strings.TrimSpace("it gave no OAuth token. "+failure.Message), false
		// Whatever the reason, it must not pass for an answer about a table.
		if failure.Status < http.StatusInternalServerError && failure.Status != http.StatusTooManyRequests {
			failure.Status = http.StatusUnauthorized
		}
		return "", failure
	} else if err != nil {
		return "", &Error{cause: err}
	}
	t.last.Store(token)
	return token.AccessToken, nil
}

// secretAsSent returns the client's secret in a Basic header, in a form and as it is.
func (t *tokens) secretAsSent() []string {
	id, secret := url.QueryEscape(t.oauth.ClientID), url.QueryEscape(t.oauth.ClientSecret)
	return []string{base64.StdEncoding.EncodeToString([]byte(id + ":" + secret)), secret, t.oauth.ClientSecret}
}

// forget reports whether a token that has been refused can be replaced.
func (t *tokens) forget(refused string) bool {
	if last := t.last.Load(); last != nil && last.AccessToken == refused {
		t.last.CompareAndSwap(last, nil)
	}
	return t.oauth != nil && refused != ""
}
