package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/logstore"
)

const (
	// The first pauses are short, as a commit is held up meanwhile.
	firstPause   = 20 * time.Millisecond
	longestPause = 5 * time.Second
	// showAfter keeps a hiccup out of the log.
	showAfter = time.Second

	// A failure that is more likely a mistake than an outage gets this much.
	briefAttempts = 6
	briefWait     = 5 * time.Second

	// outageTimeout is the wait for a reply where a call has just given up on silence.
	outageTimeout = 2 * time.Second
)

// Call is the attempts at one thing, such as a page of a listing or a whole download.
//
// A retry library, such as cenkalti/backoff, owns the loop and limits the time since
// its start. A download resumes from within its caller's Read, and a long transfer
// must not use up its retries by taking long: only the time lost to failures counts,
// and progress resets it.
type Call struct {
	link     *Link
	op, path string
	// inOutage says that an earlier call has used up the limit for this one.
	inOutage bool

	// waited is the time lost to failures.
	waited                  time.Duration
	resumedAt               time.Time
	failures, briefFailures int
	mayHaveLanded           bool

	// The transport uses these, perhaps from a goroutine of the SDK.
	replyTimeout atomic.Int64
	reply        atomic.Pointer[Answer]
	credential   atomic.Pointer[vended.Credential]
}

// Begin starts a call. The path is that of a file, or ends with a slash.
func (l *Link) Begin(op, path string) *Call {
	c := &Call{link: l, op: op, path: path}
	timeout := l.StallTimeout
	if known, ok := l.outageIn(c.dir()); ok {
		if c.inOutage = true; known.stalled {
			timeout = min(timeout, outageTimeout)
		}
	}
	c.replyTimeout.Store(int64(timeout))
	return c
}

// Retry makes a call about one file, and names the file in its error.
func (l *Link) Retry(ctx context.Context, op string, store logstore.Store, name string, attempt func(context.Context) error) error {
	return Fail(op, store, name, l.Begin(op, store.URL()+"/"+name).Try(ctx, attempt))
}

func (c *Call) dir() string { return c.path[:strings.LastIndexByte(c.path, '/')+1] }

type callKey struct{}

// Bind returns the context for the call's requests. Try binds its attempts itself.
func (c *Call) Bind(ctx context.Context) context.Context { return context.WithValue(ctx, callKey{}, c) }

func callIn(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

// LastReply returns what the service has answered to the attempt that was given
// ctx, or nil. An SDK's error may instead hold the reply of a token service.
func LastReply(ctx context.Context) *Answer { return callIn(ctx).reply.Load() }

// Try repeats attempt while it fails with an [Error] that may pass.
func (c *Call) Try(ctx context.Context, attempt func(context.Context) error) error {
	err := c.repeat(ctx, attempt)
	if err == nil {
		c.link.noteRecovery(c.dir(), c.op)
	}
	return err
}

func (c *Call) repeat(ctx context.Context, attempt func(context.Context) error) error {
	ctx = c.Bind(ctx)
	for {
		c.reply.Store(nil)
		err := attempt(ctx)
		c.mayHaveLanded = c.mayHaveLanded || !certainlyFailed(err)
		if err == nil {
			return nil
		}
		if err := c.Pause(ctx, err); err != nil {
			return err
		}
	}
}

// MayHaveLanded reports whether any attempt may have had, or may yet have, its effect.
func (c *Call) MayHaveLanded() bool { return c.mayHaveLanded }

// Progress gives the rest of the call the whole limit.
func (c *Call) Progress() {
	c.inOutage, c.waited, c.failures, c.briefFailures = false, 0, 0, 0
	c.replyTimeout.Store(max(c.replyTimeout.Load(), int64(c.link.StallTimeout)))
}

// Pause follows a failure. It returns nil when it is time to try again, or else
// the error to end with.
func (c *Call) Pause(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Retry == Never {
		return err
	}
	if ctx.Err() != nil {
		return interrupted(ctx, failure)
	}
	if c.failures == 0 {
		c.waited += failure.stalled // until then it was making progress, for however long
	} else {
		c.waited += time.Since(c.resumedAt)
	}
	c.failures++
	if failure.Retry == Briefly {
		if c.briefFailures++; c.briefFailures == briefAttempts || c.briefFailures > 1 && c.waited > briefWait {
			return failure.final("")
		}
	}
	left := c.link.RetryFor - c.waited
	if c.inOutage {
		return failure.final("; an earlier request has used up the time for retries" + howToWaitLonger)
	}
	if left <= 0 || c.failures == c.link.MaxAttempts {
		return c.giveUp(failure)
	}
	if failure.stalled > 0 && failure.awaitedReply {
		// The service may only be slow to begin its reply.
		c.replyTimeout.Store(int64(max(min(2*failure.stalled, left), c.link.StallTimeout)))
	}
	pause := min(c.backOff(failure), left)
	if failure.stalled > 0 || failure.Retry == Patiently && c.waited+pause >= min(showAfter, c.link.RetryFor/2) {
		c.link.showWait(ctx, c, failure)
	}
	c.waited += pause
	if env.Sleep(ctx, pause) != nil {
		return interrupted(ctx, failure)
	}
	c.resumedAt = time.Now()
	return nil
}

const howToWaitLonger = " (deltactl --retry-for, or DELTA_RETRY_FOR)"

func (c *Call) giveUp(failure *Error) error {
	// Waiting longer is advice only if some failure looked like an outage.
	if c.briefFailures == c.failures {
		return failure.final("")
	}
	// A cap on attempts can be reached in a moment, which shows no outage.
	if failure.stalled > 0 || c.waited >= c.link.RetryFor {
		c.link.noteOutage(c.dir(), c.op, failure.stalled > 0)
	}
	if c.failures == c.link.MaxAttempts {
		return failure.final(fmt.Sprintf("; gave up after attempt %d (AWS_MAX_ATTEMPTS)", c.failures))
	}
	return failure.final(fmt.Sprintf("; gave up after %v, the limit for retries%s", c.link.RetryFor, howToWaitLonger))
}

func interrupted(ctx context.Context, failure *Error) error {
	if errors.Is(failure, ctx.Err()) {
		return failure.final("")
	}
	return fmt.Errorf("%w, after: %s", ctx.Err(), failure.Message)
}

func (c *Call) backOff(failure *Error) time.Duration {
	ceiling := firstPause << min(c.failures, 10)
	if failure.Status == http.StatusTooManyRequests || failure.Status == http.StatusServiceUnavailable {
		ceiling *= 4 // the service is asking for a slower pace
	}
	pause := rand.N(min(ceiling, longestPause))
	if reply := c.reply.Load(); reply != nil && failure.Status != 0 {
		pause += retryAfter(reply.Header.Get("Retry-After"))
	}
	return pause
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(date), 0), 24*time.Hour)
	}
	return 0
}
