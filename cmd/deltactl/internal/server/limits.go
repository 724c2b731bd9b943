package server

import (
	"net/http"
	"time"
)

const (
	defaultMaxBodyBytes = 1 << 20
	maxHeaderBytes      = 32 << 10
	maxConnections      = 4096

	headerTimeout = 10 * time.Second
	// requestTimeout is for sending all of one, so that a body which trickles holds no memory for long.
	requestTimeout = time.Minute
	// stallTimeout is for each piece of a reply, as a large file may take any time.
	stallTimeout = time.Minute
	idleTimeout  = time.Minute
)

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
