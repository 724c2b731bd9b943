package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/server"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
)

// listenFlags say who can reach a server.
type listenFlags struct {
	address, tokens  string
	certificate, key string
	allowHTTP        bool
}

func (f *listenFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "listen", "127.0.0.1:8080", "listen on `HOST:PORT`; any but a loopback address needs --tokens")
	flags.StringVar(&f.tokens, "tokens", "", "let in only the tokens in `FOLDER`; see token create")
	flags.StringVar(&f.certificate, "tls-cert", "", "serve TLS with the certificate chain in `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "take its private key from `FILE`")
	flags.BoolVar(&f.allowHTTP, "allow-http", false, "take tokens from other machines without TLS, as behind a proxy that has it")
}

// entrance is those flags once they are known to be safe.
type entrance struct {
	address string
	// tokens and certificate may be nil.
	tokens      *access.Keeper
	certificate *tls.Certificate
}

func (f *listenFlags) check(flags *pflag.FlagSet) (*entrance, error) {
	for _, name := range []string{"tokens", "tls-cert", "tls-key"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return nil, usagef("--%s is empty", name)
		}
	}
	host, port, err := net.SplitHostPort(f.address)
	switch isLocal := server.IsLoopback(host); {
	case err != nil:
		return nil, usagef("--listen takes HOST:PORT, as in 127.0.0.1:8080")
	case (f.certificate == "") != (f.key == ""):
		return nil, usagef("--tls-cert and --tls-key go together")
	case !isLocal && f.tokens == "":
		return nil, usagef("other machines can reach %s, so it needs --tokens: make one with deltactl token create", f.address)
	case f.tokens == "" && (f.allowHTTP || flags.Changed("public-url")):
		return nil, usagef("a proxy lets other machines in, so --allow-http and --public-url need --tokens")
	case !isLocal && f.certificate == "" && !f.allowHTTP:
		return nil, usagef("tokens and rows would cross the network unencrypted: give --tls-cert and --tls-key, or behind a proxy that has TLS, --allow-http")
	case isLocal && net.ParseIP(host) == nil:
		host = "127.0.0.1" // whatever the machine makes of the name
	}
	e := &entrance{address: net.JoinHostPort(host, port)}
	if f.tokens != "" {
		e.tokens = &access.Keeper{Folder: access.Folder(f.tokens)}
		if _, err := e.tokens.Folder.List(); err != nil {
			return nil, fmt.Errorf("--tokens: %w", err)
		}
	}
	if f.certificate != "" {
		certificate, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		e.certificate = &certificate
	}
	return e, nil
}

func (e *entrance) listen(ctx context.Context) (_ net.Listener, url string, _ error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", e.address)
	if err != nil {
		return nil, "", fmt.Errorf("--listen: %w", err)
	}
	if e.certificate != nil {
		return listener, "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}
