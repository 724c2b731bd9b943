package server

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

// admit comes before any look at the lake, so that a refusal does not tell whether a table exists.
func (s *Server) admit(route door.Route, call *door.Call) (err error) {
	if s.options.Tokens == nil {
		if err := requireLocal(call.R); err != nil {
			return err
		}
	}
	if route.IsPublic {
		return nil
	}
	if call.Caller, err = s.identify(call.R); err != nil || route.Table == nil {
		return err
	}
	table := route.Table(call.R)
	if table != access.Everything {
		if _, err := lake.Parts(table); err != nil {
			return err
		}
	}
	if call.Table = table; !call.Caller.May(route.Needs, table) {
		return door.Errorf(http.StatusForbidden, "the token %s lacks the grant %s:%s", call.Caller.Name, route.Needs, table)
	}
	return nil
}

func (s *Server) identify(r *http.Request) (*access.Caller, error) {
	if s.options.Tokens == nil {
		return access.Anyone(), nil
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, door.Errorf(http.StatusUnauthorized, "this needs a token: send the header Authorization: Bearer TOKEN")
	}
	caller, err := s.options.Tokens.Caller(strings.TrimSpace(secret))
	if err != nil && !errors.Is(err, access.ErrUnknown) {
		s.options.Logger.ErrorContext(r.Context(), "a token cannot be read", "error", err)
	}
	if err != nil {
		return nil, door.Errorf(http.StatusUnauthorized, "%v", access.ErrUnknown)
	}
	return caller, nil
}

// requireLocal keeps a web page from reaching a server without tokens through its visitor's browser:
// from its own origin, or by a host name of its own that it has pointed at this machine.
func requireLocal(r *http.Request) error {
	if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return door.Errorf(http.StatusForbidden, "without tokens, this server answers only to localhost and loopback addresses")
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	isForeign := origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host || site == "cross-site" || site == "same-site"
	isFollowedLink := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	if isForeign && !isFollowedLink {
		return door.Errorf(http.StatusForbidden, "without tokens, this server refuses requests from another origin")
	}
	return nil
}

// IsLoopback reports whether a host, without its port, can only be this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
