package ingestion

import (
	"fmt"
	"net/http"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

// refusal is a kind of error. Its code is also a label of the metrics.
type refusal struct {
	status            int
	code              string
	retryAfterSeconds int
}

var (
	badRequest     = refusal{http.StatusBadRequest, "bad-request", 0}
	badRows        = refusal{http.StatusBadRequest, "bad-rows", 0}
	outOfOrder     = refusal{http.StatusConflict, "out-of-order", 0}
	tooLarge       = refusal{http.StatusRequestEntityTooLarge, "too-large", 0}
	badMediaType   = refusal{http.StatusUnsupportedMediaType, "media-type", 0}
	overloaded     = refusal{http.StatusTooManyRequests, "overloaded", 1}
	unavailable    = refusal{http.StatusServiceUnavailable, "unavailable", 1}
	unknownOutcome = refusal{http.StatusServiceUnavailable, "unknown-outcome", 1}
)

func (r refusal) errorf(format string, args ...any) error {
	return &door.Error{Status: r.status, Code: r.code, RetryAfterSeconds: r.retryAfterSeconds, Message: fmt.Sprintf(format, args...)}
}
