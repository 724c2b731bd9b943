// Package web is the page at /, and the JSON that it loads. It changes nothing.
package web

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
)

const (
	// maxReaders bounds the requests that read a table at once. Others wait.
	maxReaders = 4
	// readTimeout includes that wait.
	readTimeout = 30 * time.Second
)

//go:embed openapi.json
var openAPI []byte

type api struct {
	door.Services
	// status may be nil.
	status  maintain.Status
	censor  censor
	readers chan struct{}
}

// New returns the door. Status is nil if the server maintains nothing.
func New(services door.Services, status maintain.Status) door.Door {
	a := &api{Services: services, status: status, censor: newCensor(services.Lake.Label), readers: make(chan struct{}, maxReaders)}
	return door.Door{OpenAPI: openAPI, Routes: []door.Route{
		{Pattern: "GET /{$}", IsPublic: true, Unaudited: true, Handle: sendPage},
		{Pattern: "GET /assets/{file}", IsPublic: true, Unaudited: true, Handle: sendAsset},
		{Pattern: "GET /v1/tables", Needs: access.Read, Handle: a.list},
		a.route("", a.describe),
		a.route("/history", a.history),
		a.route("/refs", a.refs),
		a.route("/sizes", a.sizes),
		a.route("/growth", a.growth),
		a.route("/sample", a.sample),
		{Pattern: "GET /v1/tables/{table}/jobs", Needs: access.Read, Table: door.PathTable, Handle: a.jobs},
	}}
}

// A section reads the body of one reply from a table.
type section func(ctx context.Context, c *door.Call, table *deltalog.Table) (any, error)

func (a *api) route(suffix string, read section) door.Route {
	return door.Route{Pattern: "GET /v1/tables/{table}" + suffix, Needs: access.Read, Table: door.PathTable, Handle: func(c *door.Call) error {
		ctx, cancel := context.WithTimeout(c.R.Context(), readTimeout)
		defer cancel()
		body, err := a.read(ctx, c, read)
		if err != nil {
			return a.explain(ctx, c, err)
		}
		return c.JSON(http.StatusOK, body)
	}}
}

// read opens a handle of its own, as a shared one would keep the list of files of each table that was looked at.
func (a *api) read(ctx context.Context, c *door.Call, read section) (any, error) {
	select {
	case a.readers <- struct{}{}:
		defer func() { <-a.readers }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	table, err := a.Open(ctx, c.Table)
	if err != nil {
		return nil, err
	}
	defer func() { _ = table.Close() }() // it has written nothing
	return read(ctx, c, table)
}

// explain says what kind of trouble a table has. The engine's own words name paths, so they go to the log.
func (a *api) explain(ctx context.Context, c *door.Call, err error) error {
	failure := &door.Error{Status: http.StatusInternalServerError}
	switch {
	case c.R.Context().Err() != nil, errors.Is(err, deltalog.ErrNoTable):
		return err
	case ctx.Err() != nil:
		failure.Status, failure.Code, failure.Message = http.StatusServiceUnavailable, "slow", "the table could not be read within "+readTimeout.String()
	case errors.Is(err, deltalog.ErrCorrupt):
		failure.Code, failure.Message = "damaged", "the table's log is damaged: deltactl doctor says where"
	case errors.Is(err, deltalog.ErrDamagedFile), errors.Is(err, fs.ErrNotExist):
		failure.Code, failure.Message = "damaged", "a file of the table is damaged or missing: deltactl doctor --deep says which"
	case errors.Is(err, deltalog.ErrUnsupported):
		failure.Status, failure.Code, failure.Message = http.StatusNotImplemented, "unsupported", "the table needs something that this server lacks, and the server's log says what"
	default:
		return err
	}
	a.Logger.WarnContext(ctx, "a table cannot be shown", "table", c.Table, "error", err)
	return failure
}

// firstOf returns at most some items, and never nil, which would be null in JSON.
func firstOf[T any](items []T, most int) []T {
	return append([]T{}, items[:min(len(items), most)]...)
}
