package server

import (
	"io"
	"net/http"
	"time"
)

const (
	defaultMaxBodyBytes = 1 << 20
	maxHeaderBytes      = 32 << 10
	maxConnections      = 4096

	headerTimeout = 10 * time.Second
	// bodyTimeout is for all of a request's body, so that one which trickles holds no memory for long.
	bodyTimeout = time.Minute
	// stallTimeout is for each piece of a reply, as a large file may take any time.
	stallTimeout = time.Minute
	idleTimeout  = time.Minute
)

// boundBody limits a request's body in size and time.
func boundBody(w http.ResponseWriter, r *http.Request, maxBytes int64) io.ReadCloser {
	if r.ContentLength == 0 {
		return r.Body
	}
	// The server clears the deadline when the body ends.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	return http.MaxBytesReader(w, r.Body, maxBytes)
}

// reply notes its status, and gives up on a client that stops reading.
type reply struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func newReply(w http.ResponseWriter) *reply {
	return &reply{ResponseWriter: w, control: http.NewResponseController(w)}
}

func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *reply) WriteHeader(status int) {
	r.begin(status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *reply) Write(p []byte) (int, error) {
	r.begin(http.StatusOK)
	return r.ResponseWriter.Write(p)
}

func (r *reply) begin(status int) {
	if r.status == 0 {
		r.status = status
	}
	_ = r.control.SetWriteDeadline(time.Now().Add(stallTimeout))
}
