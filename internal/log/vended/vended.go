// Package vended carries a catalog's short-lived credentials to the store of a cloud, and keeps them current.
package vended

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
)

const (
	// renewAhead outlasts a slow request, and allows for a clock that is behind.
	renewAhead = 5 * time.Minute
	// earlyRenewalTimeout is all that a catalog in trouble may cost a request whose credentials still work.
	earlyRenewalTimeout = 10 * time.Second
)

// Credential opens the files below one URL.
type Credential struct {
	Prefix string
	// Expires is zero if that is not known.
	Expires time.Time
	// Token is S3's session token, Google's access token or Azure's SAS. Only S3 has the other two.
	KeyID, Secret, Token string

	grant *grant
}

// Covers reports whether a URL is the prefix, or lies below it. A cloud's schemes are all alike.
func (c Credential) Covers(url string) bool {
	return strings.HasPrefix(asFolder(url), asFolder(c.Prefix))
}

func asFolder(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	return strings.TrimSuffix(rest, "/") + "/"
}

// Retire is for one that the store calls expired, whatever the clock says.
func (c Credential) Retire() { c.grant.retired.Store(true) }

// Fetch asks a catalog for credentials, which only read unless write is set.
type Fetch func(ctx context.Context, write bool) ([]Credential, error)

// Source holds the credentials of one table. It is safe for concurrent use.
type Source struct {
	fetch    Fetch
	fetching parallel.Lock
	held     atomic.Pointer[grant]
}

// NewSource starts with the credentials that are at hand, which may be none.
func NewSource(fetch Fetch, first []Credential, theyWrite bool) *Source {
	s := &Source{fetch: fetch, fetching: parallel.NewLock()}
	if len(first) > 0 {
		s.held.Store(newGrant(first, theyWrite))
	}
	return s
}

// For returns the credential with the longest prefix of a URL.
func (s *Source) For(ctx context.Context, url string, write bool) (Credential, error) {
	current, err := s.current(ctx, write)
	if err != nil {
		return Credential{}, err
	}
	var best Credential
	for _, c := range current.credentials {
		if c.Covers(url) && len(asFolder(c.Prefix)) > len(asFolder(best.Prefix)) {
			best = c
		}
	}
	if best.grant = current; best.Prefix == "" {
		return Credential{}, errs.Mark(fs.ErrPermission, fmt.Errorf("the catalog gives no credentials for %s", url))
	}
	return best, nil
}

func (s *Source) current(ctx context.Context, write bool) (*grant, error) {
	if held := s.held.Load(); held.serves(write) {
		if held.claimRenewal() {
			return s.renewEarly(ctx, held, write), nil
		}
		return held, nil
	}
	if err := s.fetching.Acquire(ctx); err != nil {
		return nil, err
	}
	defer s.fetching.Release()
	if held := s.held.Load(); held.serves(write) {
		return held, nil
	}
	credentials, err := s.fetch(ctx, write)
	if err != nil {
		return nil, err
	}
	fresh := newGrant(credentials, write)
	s.held.Store(fresh)
	return fresh, nil
}

// renewEarly falls back on what is held. If the failure lasts, it shows when that has expired.
func (s *Source) renewEarly(ctx context.Context, held *grant, write bool) *grant {
	ctx, cancel := context.WithTimeout(ctx, earlyRenewalTimeout)
	defer cancel()
	credentials, err := s.fetch(ctx, write)
	if err != nil {
		return held
	}
	fresh := newGrant(credentials, write)
	s.held.CompareAndSwap(held, fresh)
	return fresh
}

// grant is one answer of a catalog. Its times have no monotonic reading, which would stop while a machine sleeps.
type grant struct {
	credentials []Credential
	writes      bool
	// expires is zero, and renewAt nil, if only the store can tell when they have.
	expires time.Time
	renewAt atomic.Pointer[time.Time]
	retired atomic.Bool
}

func newGrant(credentials []Credential, writes bool) *grant {
	g, now := &grant{credentials: credentials, writes: writes}, time.Now()
	for _, c := range credentials {
		// One that arrives expired shows that our clock is ahead.
		if c.Expires.After(now) && (g.expires.IsZero() || c.Expires.Before(g.expires)) {
			g.expires = c.Expires.Round(0)
		}
	}
	if !g.expires.IsZero() {
		g.renewAt.Store(g.nextRenewal(now))
	}
	return g
}

func (g *grant) nextRenewal(now time.Time) *time.Time {
	return new(g.expires.Add(-min(renewAhead, g.expires.Sub(now)/2)))
}

func (g *grant) serves(write bool) bool {
	return g != nil && len(g.credentials) > 0 && (g.writes || !write) && !g.retired.Load() && (g.expires.IsZero() || time.Now().Before(g.expires))
}

// claimRenewal picks one caller when the time has come, and sets a time for another try.
func (g *grant) claimRenewal() bool {
	due, now := g.renewAt.Load(), time.Now()
	return due != nil && !now.Before(*due) && g.renewAt.CompareAndSwap(due, g.nextRenewal(now))
}
