// Package remote holds what the cloud stores share: a time-out on progress,
// retries, reads that resume, and errors that are safe to print.
//
// A store turns its SDK's retries off, gives the SDK a [Link.Watch] to send with,
// and makes each request inside a [Call], which repeats it while that may help.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delta/delta/logstore"
)

const (
	defaultStallTimeout = 20 * time.Second
	defaultRetryFor     = 4 * time.Minute

	// warnEvery is the least time between two records of waiting.
	warnEvery = 30 * time.Second
	// outageMemory outlasts the attempts of the commit loop to settle one commit.
	outageMemory = 90 * time.Second
)

// Settings are the fields that the Options of every store have.
type Settings struct {
	// StallTimeout is 0 for DELTA_STALL_TIMEOUT, or else the default.
	StallTimeout time.Duration
	// RetryFor is 0 for DELTA_RETRY_FOR, or else the default. If negative, nothing is repeated.
	RetryFor time.Duration
	// Logger is nil for slog.Default, which may change while a store is open.
	Logger *slog.Logger
}

// Link is one client's dealings with one service.
type Link struct {
	// Service names the other side in messages.
	Service string
	Settings
	// MaxAttempts, if positive, ends a call before RetryFor does.
	MaxAttempts int

	answered atomic.Bool

	mu       sync.Mutex
	warnedAt time.Time
	// outages holds the directories in which a call has lately given up.
	outages map[string]outage
}

// outage keeps the limit from multiplying. Callers repeat what has failed, as the
// commit loop does ten times, so for a while each call there gets one attempt.
type outage struct {
	op      string
	until   time.Time
	stalled bool
}

// NewLink fills in the settings that are zero.
func NewLink(service string, settings Settings) (_ *Link, err error) {
	if settings.StallTimeout == 0 {
		if settings.StallTimeout, err = durationIn("DELTA_STALL_TIMEOUT", defaultStallTimeout); err != nil {
			return nil, err
		}
	}
	if settings.StallTimeout <= 0 {
		return nil, fmt.Errorf("the stall time-out is %v, and must be more than 0: check DELTA_STALL_TIMEOUT", settings.StallTimeout)
	}
	if settings.RetryFor == 0 {
		if settings.RetryFor, err = durationIn("DELTA_RETRY_FOR", defaultRetryFor); err != nil {
			return nil, err
		}
	}
	settings.RetryFor = max(settings.RetryFor, 0)
	return &Link{Service: service, Settings: settings, outages: map[string]outage{}}, nil
}

// Answered reports whether the service has ever replied, which proves its address.
func (l *Link) Answered() bool { return l.answered.Load() }

func (l *Link) outageIn(dir string) (outage, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known, ok := l.outages[dir]
	return known, ok && time.Now().Before(known.until)
}

func (l *Link) noteOutage(dir, op string, stalled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(l.outages, func(_ string, old outage) bool { return now.After(old.until) })
	l.outages[dir] = outage{op: op, until: now.Add(outageMemory), stalled: stalled}
}

// noteRecovery needs the operation that failed to work again: a store that
// throttles writes may answer every read.
func (l *Link) noteRecovery(dir, op string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outages[dir].op == op {
		delete(l.outages, dir)
	}
}

// showWait logs one record for all the calls that are waiting.
func (l *Link) showWait(ctx context.Context, c *Call, cause error) {
	l.mu.Lock()
	due := l.warnedAt.IsZero() || time.Since(l.warnedAt) >= warnEvery
	if due {
		l.warnedAt = time.Now()
	}
	l.mu.Unlock()
	if due {
		cmp.Or(l.Logger, slog.Default()).WarnContext(ctx, "waiting for "+l.Service+", and retrying",
			"waited", c.waited.Round(time.Second), "limit", l.RetryFor, "cause", c.op+" "+c.path+": "+cause.Error())
	}
}

func durationIn(variable string, otherwise time.Duration) (time.Duration, error) {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%s=%q is not a duration such as 30s or 10m", variable, text)
	}
	return duration, nil
}

// Capabilities are those of every object store.
var Capabilities = logstore.Capabilities{DurableOnceVisible: true}
