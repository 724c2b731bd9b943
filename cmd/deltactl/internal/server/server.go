// Package server puts doors on one address, behind one check of who may use them.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/internal/base/errs"
)

// Options is what a server is built with.
type Options struct {
	door.Services
	// Tokens is nil for a server that lets in anyone on this machine.
	Tokens *access.Keeper
	// Audit, if set, gets a record of each request.
	Audit *slog.Logger
	// Metrics serves /metrics.
	Metrics http.Handler
}

// Server is an http.Handler.
type Server struct {
	options  Options
	doors    []door.Door
	mux      *http.ServeMux
	duration metric.Float64Histogram
	turns    turns
}

// New adds the operators' door to the others.
func New(options Options, doors ...door.Door) (*Server, error) {
	s := &Server{options: options, mux: http.NewServeMux()}
	operators, err := s.operatorsDoor(doors)
	if err != nil {
		return nil, err
	}
	s.duration, err = options.Meter.Float64Histogram("delta.server.request.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to answer a request."), metric.WithExplicitBucketBoundaries(.005, .025, .1, .25, .5, 1, 2.5, 10, 60))
	s.doors = append([]door.Door{operators}, doors...)
	for _, d := range s.doors {
		for _, route := range d.Routes {
			s.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(d, route, w, r) })
		}
	}
	return s, err
}

// Close closes the doors, once no request is under way.
func (s *Server) Close(ctx context.Context) (failure error) {
	for _, d := range s.doors {
		if d.Close != nil {
			failure = errors.Join(failure, d.Close(ctx))
		}
	}
	return failure
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	s.mux.ServeHTTP(w, r)
}

func (s *Server) serve(d door.Door, route door.Route, w http.ResponseWriter, r *http.Request) {
	started, reply := time.Now(), newReply(w)
	// On a copy, as net/http would wait for a body of a type not its own before it sent a refusal.
	r = r.WithContext(r.Context())
	r.Body = http.MaxBytesReader(w, r.Body, cmp.Or(route.MaxBodyBytes, defaultMaxBodyBytes))
	call := &door.Call{W: reply, R: r}
	err := s.admit(route, call)
	if err == nil {
		err = s.handle(route, call)
	}
	isCutShort := err != nil && reply.status != 0
	var failure *door.Error
	if err != nil {
		if failure = s.explain(call, err); !isCutShort {
			sendError(d, call, failure)
		}
	}
	status := cmp.Or(reply.status, http.StatusOK)
	s.duration.Record(r.Context(), time.Since(started).Seconds(), metric.WithAttributes(attribute.String("route", route.Pattern), attribute.Int("status", status)))
	if failure != nil || !route.Unaudited {
		s.audit(route, call, status, failure)
	}
	if isCutShort {
		panic(http.ErrAbortHandler) // so that the client cannot take the part for the whole
	}
}

func (s *Server) handle(route door.Route, call *door.Call) (err error) {
	defer errs.Recover(&err)
	if route.IsHeavy {
		end, err := s.turns.await(call.R.Context(), call.Caller.Name)
		if err != nil {
			return err
		}
		defer end()
	}
	return route.Handle(call)
}

// audit has the route's pattern and not the URL, which may be a signed one.
func (s *Server) audit(route door.Route, call *door.Call, status int, failure *door.Error) {
	if s.options.Audit == nil {
		return
	}
	facts := []slog.Attr{slog.String("route", route.Pattern), slog.Int("status", status), slog.String("from", call.R.RemoteAddr)}
	if call.Caller != nil && call.Caller.Name != "" {
		facts = append(facts, slog.String("token", call.Caller.Name))
	}
	if call.Table != "" {
		facts = append(facts, slog.String("table", call.Table))
	}
	// The words of other failures may quote rows, which an erasure could not reach here.
	if failure != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		facts = append(facts, slog.String("denied", failure.Message))
	}
	s.options.Audit.LogAttrs(call.R.Context(), slog.LevelInfo, "request", append(facts, call.Audit...)...)
}
