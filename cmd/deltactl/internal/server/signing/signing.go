// Package signing makes the short-lived URLs at which a table's files are read without a token,
// and serves those that no store can sign.
package signing

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/logstore"
)

// Options says what URLs are like.
type Options struct {
	Lifetime time.Duration
	// PublicURL is where clients reach the server. If empty, that is the host which each request was sent to.
	PublicURL string
	// Secret makes servers that share it honour each other's URLs. If empty, it is random.
	Secret []byte
	// ServeAll leaves no signing to a store.
	ServeAll bool
}

// Signer is safe for concurrent use.
type Signer struct {
	options Options
	lake    *lake.Lake
	sealer  cipher.AEAD
}

// New returns the signer for a lake. Its Door must be served too.
func New(tables *lake.Lake, options Options) (*Signer, error) {
	if len(options.Secret) == 0 {
		options.Secret = []byte(rand.Text())
	}
	key := sha256.Sum256(options.Secret)
	sealer, err := chacha20poly1305.NewX(key[:])
	return &Signer{options: options, lake: tables, sealer: sealer}, err
}

// Base returns the server's URL for the sender of a request. It heeds no header that a proxy adds, as anyone can.
func (s *Signer) Base(r *http.Request) string {
	switch {
	case s.options.PublicURL != "":
		return strings.TrimRight(s.options.PublicURL, "/")
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// Link is a URL, and the time until which it works.
type Link struct {
	URL     string
	Expires time.Time
}

// Sign returns the link to a file that a table's log names, for the sender of a request.
func (s *Signer) Sign(r *http.Request, table *lake.Table, tableID, logPath string) (Link, error) {
	store, name, err := table.Engine().Log().Locate(r.Context(), logPath)
	if err != nil {
		return Link{}, err
	}
	expires := time.Now().Add(s.options.Lifetime).Truncate(time.Second)
	if signer := signerOf(store); signer != nil && !s.options.ServeAll {
		url, err := signer.SignedURL(r.Context(), name, s.options.Lifetime)
		if !errors.Is(err, errors.ErrUnsupported) {
			return Link{url, expires}, err
		}
	}
	// Delta Kernel fetches a URL as it is only if it has a parameter by which some cloud signs. This one is Azure's "may read".
	return Link{s.Base(r) + "/files/" + s.seal(ticket{table.Name, logPath, markOf(tableID), expires}) + "?sp=r", expires}, nil
}

// signingStore fails with errors.ErrUnsupported when it cannot sign for that long.
type signingStore interface {
	SignedURL(ctx context.Context, name string, lifetime time.Duration) (string, error)
}

func signerOf(store logstore.Store) signingStore {
	switch s := store.(type) {
	case signingStore:
		return s
	case interface{ Unwrap() logstore.Store }:
		return signerOf(s.Unwrap())
	}
	return nil
}
