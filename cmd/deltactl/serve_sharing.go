package main

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/icebergapi"
	"github.com/delta/delta/cmd/deltactl/internal/server/sharing"
	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
)

const (
	// maxURLLifetime is the limit of S3.
	maxURLLifetime = 7 * 24 * time.Hour
	minURLKeyBytes = 32
)

// sharingFlags say what the URLs of shared files are like.
type sharingFlags struct {
	urls    signing.Options
	keyFile string
}

func (f *sharingFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.urls.PublicURL, "public-url", "", "tell clients that the server is at `URL`, as behind a proxy")
	flags.DurationVar(&f.urls.Lifetime, "url-lifetime", time.Hour, "let the URL of a shared file work for `DURATION`")
	flags.StringVar(&f.keyFile, "url-key", "", "sign those URLs with the secret in `FILE`, so that they outlive a restart and work on other servers")
	flags.BoolVar(&f.urls.ServeAll, "serve-files", false, "serve shared files even if their store can sign URLs, for clients that cannot reach it")
}

func (f *sharingFlags) check() (signing.Options, error) {
	options := f.urls
	if options.Lifetime < time.Minute || options.Lifetime > maxURLLifetime {
		return options, usagef("--url-lifetime is from 1m to 168h")
	}
	if text := options.PublicURL; text != "" {
		public, err := url.Parse(text)
		if err != nil || public.Scheme != "http" && public.Scheme != "https" || public.Host == "" || public.User != nil || strings.ContainsAny(text, "?#") {
			return options, usagef("--public-url takes a URL with no user or query, as in https://lake.example.com")
		}
	}
	if f.keyFile != "" {
		secret, err := os.ReadFile(f.keyFile)
		if err != nil {
			return options, fmt.Errorf("--url-key: %w", err)
		}
		if options.Secret = bytes.TrimSpace(secret); len(options.Secret) < minURLKeyBytes {
			return options, usagef("--url-key needs a file of at least %d random bytes, as from openssl rand -hex 32", minURLKeyBytes)
		}
	}
	return options, nil
}

func (f *serveFlags) sharingDoors(services door.Services) ([]door.Door, error) {
	options, err := f.sharing.check()
	if err != nil {
		return nil, err
	}
	if f.allowHTTP && options.PublicURL == "" {
		services.Logger.Warn("Delta Sharing clients are given http:// URLs: behind a proxy that has TLS, give --public-url")
	}
	signer, err := signing.New(services.Lake, options)
	if err != nil {
		return nil, err
	}
	return []door.Door{sharing.New(services, signer), signer.Door(), icebergapi.New(services)}, nil
}
