// Package door is what each API of the server is made of. The server checks who may
// use a route, bounds its body, and logs it, so a handler only does its own work.
package door

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	json "github.com/goccy/go-json"
	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
)

// Services is what a door is built with.
type Services struct {
	Lake   *lake.Lake
	Logger *slog.Logger
	Meter  metric.Meter
}

// Door is one API.
type Door struct {
	Routes []Route
	// OpenAPI is a JSON object with the paths of those routes, and any components.schemas.
	OpenAPI []byte
	// ErrorBody gives an error the shape that the API's clients expect. Nil is {"error": {"status", "message"}}.
	ErrorBody func(*Error) any
	// Close, if set, is called once no request is under way.
	Close func(ctx context.Context) error
}

// Route is one operation.
type Route struct {
	// Pattern is as http.ServeMux takes it, with a method.
	Pattern string
	// IsPublic lets anyone in, for what tells nothing or has a proof of its own.
	IsPublic bool
	// Needs is the level that the caller must have on the table. If there is no Table, any valid
	// token passes, and the handler must show only what Caller.May allows.
	Needs access.Level
	// Table returns the name of the table that a request is about, or access.Everything.
	Table func(*http.Request) string
	// MaxBodyBytes is 1 MiB if 0.
	MaxBodyBytes int64
	// IsHeavy says that a request may hold much of a table's log in memory, so a token's must take turns.
	IsHeavy bool
	// Unaudited keeps the successes of what is polled out of the audit log.
	Unaudited bool
	// Handle returns an error for the server to send. One that comes after the reply has begun breaks the connection.
	Handle func(*Call) error
}

// PathTable is Route.Table for a pattern with {table}.
func PathTable(r *http.Request) string { return r.PathValue("table") }

// Call is a request that has been let in.
type Call struct {
	W http.ResponseWriter
	R *http.Request
	// Caller is nil on a public route.
	Caller *access.Caller
	// Table is what Route.Table gave. A public route may set it for the audit log.
	Table string
	// Audit holds further facts for the audit log, such as the version that was committed.
	Audit []slog.Attr
}

// JSON sends a reply.
func (c *Call) JSON(status int, body any) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	c.W.Header().Set("Content-Type", "application/json; charset=utf-8")
	c.W.WriteHeader(status)
	_, err = c.W.Write(append(content, '\n'))
	return err
}

// Error is a failure with its status. Its message is for the caller, so it tells nothing of what the caller may not read.
type Error struct {
	Status  int
	Message string
	// Code is for an API that names its errors.
	Code string
	// RetryAfterSeconds is sent if it is not 0.
	RetryAfterSeconds int
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}
