package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// drainTimeout is how long requests under way get once the server is told to stop.
const drainTimeout = 30 * time.Second

// Run serves on a listener until the context ends, and then finishes the requests under way. The certificate may be nil.
func (s *Server) Run(ctx context.Context, listener net.Listener, certificate *tls.Certificate) error {
	// With one request to a connection, the limit on those is one on requests too.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	web := &http.Server{
		Handler: s, Protocols: &protocols, MaxHeaderBytes: maxHeaderBytes,
		// These also hold for what net/http answers by itself. A route's reply puts its deadline off with each piece.
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: stallTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelDebug),
	}
	limited := limitConnections(listener)
	listener, web.ConnState = limited, limited.follow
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
