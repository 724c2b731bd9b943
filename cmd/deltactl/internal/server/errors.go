package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
)

// explain gives an error its status. What the caller cannot mend goes to the server's log instead, as it names paths.
func (s *Server) explain(call *door.Call, err error) *door.Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &door.Error{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the body is larger than the limit of %d bytes", tooLarge.Limit)}
	}
	if failure, ok := errors.AsType[*door.Error](err); ok {
		return failure
	}
	switch {
	case errors.Is(err, lake.ErrBadName), errors.Is(err, deltalog.ErrBadExpression), errors.Is(err, deltalog.ErrNoVersion):
		return &door.Error{Status: http.StatusBadRequest, Message: err.Error()}
	case errors.Is(err, deltalog.ErrNoTable):
		return &door.Error{Status: http.StatusNotFound, Message: "there is no table named " + call.Table}
	case call.R.Context().Err() != nil: // as after any failure to read or write the connection
		return &door.Error{Status: http.StatusRequestTimeout, Message: "the request has stalled, or its client has gone"}
	}
	s.options.Logger.ErrorContext(call.R.Context(), "a request failed", "route", call.R.Pattern, "table", call.Table, "error", err)
	return &door.Error{Status: http.StatusInternalServerError, Message: "the request failed, and the server's log says why"}
}

type errorBody struct {
	Error errorFields `json:"error"`
}

type errorFields struct {
	Status  int    `json:"status"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
}

func sendError(d door.Door, call *door.Call, failure *door.Error) {
	header := call.W.Header()
	header.Del("Content-Length")
	if failure.RetryAfterSeconds > 0 {
		header.Set("Retry-After", strconv.Itoa(failure.RetryAfterSeconds))
	}
	if failure.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	var body any = errorBody{errorFields{failure.Status, failure.Code, failure.Message}}
	if d.ErrorBody != nil {
		body = d.ErrorBody(failure)
	}
	_ = call.JSON(failure.Status, body) // a client that has gone cannot be told
}
