package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

// drainTimeout is how long requests under way get once the server is told to stop.
const drainTimeout = 30 * time.Second

// Run serves on a listener until the context ends, and then finishes the requests under way. The certificate may be nil.
func (s *Server) Run(ctx context.Context, listener net.Listener, certificate *tls.Certificate) error {
	// With one request to a connection, the limit on those is one on requests too.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	web := &http.Server{
		Handler: s, Protocols: &protocols, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelDebug),
	}
	listener = netutil.LimitListener(listener, maxConnections)
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12})
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	var failure error
	select {
	case failure = <-failed:
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if web.Shutdown(draining) != nil {
		_ = web.Close() // whoever is cut off has had no acknowledgement
	}
	return errors.Join(failure, s.Close(draining))
}
