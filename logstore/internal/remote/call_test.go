package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// fixture is a link with the default limits to a server in memory, under a fake clock.
type fixture struct {
	*testing.T
	link  *Link
	send  Sender
	log   *strings.Builder
	began time.Time
}

type pipeListener struct {
	net.Listener
	conns chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l.conns); return nil }

func withServer(t *testing.T, handler http.HandlerFunc, test func(fixture)) {
	t.Setenv("DELTA_STALL_TIMEOUT", "")
	t.Setenv("DELTA_RETRY_FOR", "")
	synctest.Test(t, func(t *testing.T) {
		listener, server := pipeListener{conns: make(chan net.Conn)}, &http.Server{Handler: handler}
		go func() { _ = server.Serve(listener) }()
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			client, served := net.Pipe()
			listener.conns <- served
			return client, nil
		}}
		log := &strings.Builder{}
		link, err := NewLink("the store", Settings{Logger: slog.New(slog.NewTextHandler(log, nil))})
		if err != nil {
			t.Fatal(err)
		}
		test(fixture{t, link, link.Watch(transport.RoundTrip), log, time.Now()})
		_ = server.Close()
		time.Sleep(time.Hour) // for the handlers that sleep
	})
}

func (f fixture) request(ctx context.Context, method, span, body string) (*http.Response, error) {
	request, _ := http.NewRequestWithContext(ctx, method, "http://store/file", strings.NewReader(body))
	request.Header.Set("Range", span)
	reply, err := f.send(request)
	if err == nil && reply.StatusCode >= http.StatusBadRequest {
		return nil, Refusal(reply.StatusCode, reply.Status)
	}
	return reply, err
}

func (f fixture) put(path, body string) error {
	return f.link.Begin("write", path).Try(f.Context(), func(ctx context.Context) error {
		reply, err := f.request(ctx, http.MethodPut, "", body)
		if err == nil {
			err = reply.Body.Close()
		}
		return err
	})
}

func (f fixture) wantElapsed(least, most time.Duration) {
	f.Helper()
	if elapsed := time.Since(f.began); elapsed < least || elapsed > most {
		f.Errorf("it took %v, want %v to %v", elapsed, least, most)
	}
}

func (f fixture) records() int { return strings.Count(f.log.String(), "waiting for the store") }

func TestSlowIsNotStalled(t *testing.T) {
	const pause = 15 * time.Second
	for name, test := range map[string]struct {
		serve http.HandlerFunc
		use   func(fixture) error
	}{
		"Download": {func(w http.ResponseWriter, _ *http.Request) {
			for range 40 {
				_, _ = io.WriteString(w, "x")
				_ = http.NewResponseController(w).Flush()
				time.Sleep(pause)
			}
		}, func(f fixture) error { _, err := io.ReadAll(f.get()); return err }},
		"Upload": {func(_ http.ResponseWriter, r *http.Request) {
			for err := error(nil); err == nil; time.Sleep(pause) {
				_, err = io.CopyN(io.Discard, r.Body, 32<<10)
			}
		}, func(f fixture) error { return f.put("t/a", strings.Repeat("x", 1<<20-1)) }},
		"Reader": {servePart(1<<20, 1<<20), func(f fixture) error {
			body := f.get()
			for range 2 {
				time.Sleep(time.Hour)
				if _, err := io.CopyN(io.Discard, body, 1<<19); err != nil {
					return err
				}
			}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, test.serve, func(f fixture) {
				if err := test.use(f); err != nil || f.records() > 0 {
					f.Errorf("got %v, and logged %s", err, f.log)
				}
			})
		})
	}
}

func TestAReplyThatIsSlowToBeginGetsLongerEachTime(t *testing.T) {
	withServer(t, func(http.ResponseWriter, *http.Request) { time.Sleep(70 * time.Second) }, func(f fixture) {
		if err := f.put("t/a", ""); err != nil {
			f.Error(err)
		}
		f.wantElapsed((20+40+70)*time.Second, 131*time.Second)
	})
}

func busyFor(duration time.Duration) http.HandlerFunc {
	began := sync.OnceValue(time.Now)
	return func(w http.ResponseWriter, _ *http.Request) {
		if time.Since(began()) < duration {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

func TestMinutesOfThrottlingAreOutlastedAndShownOnceForAll(t *testing.T) {
	withServer(t, busyFor(200*time.Second), func(f fixture) {
		var calls sync.WaitGroup
		for range 16 {
			calls.Go(func() {
				if err := f.put("t/a", ""); err != nil {
					f.Error(err)
				}
			})
		}
		calls.Wait()
		if f.wantElapsed(200*time.Second, 205*time.Second); f.records() < 6 || f.records() > 7 {
			f.Errorf("logged %s", f.log)
		}
	})
}

func TestAHiccupIsNotShown(t *testing.T) {
	withServer(t, busyFor(time.Nanosecond), func(f fixture) {
		if err := f.put("t/a", ""); err != nil || f.records() > 0 {
			f.Errorf("got %v, and logged %s", err, f.log)
		}
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	busy := busyFor(time.Nanosecond)
	withServer(t, func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Retry-After", "42"); busy(w, r) }, func(f fixture) {
		if err := f.put("t/a", ""); err != nil {
			f.Error(err)
		}
		f.wantElapsed(42*time.Second, 43*time.Second)
	})
}

func TestTheLimitIsNotSpentTwiceOnOneDirectory(t *testing.T) {
	withServer(t, busyFor(5*time.Minute), func(f fixture) {
		for range 10 {
			if err := f.put("t/log/a", ""); StatusOf(err) != http.StatusServiceUnavailable {
				f.Errorf("got %v", err)
			}
		}
		f.wantElapsed(4*time.Minute, 4*time.Minute)
		if err := errors.Join(f.put("t/data/a", ""), f.put("t/log/a", "")); err != nil {
			f.Errorf("another directory gave up early, or this one did not recover: %v", err)
		}
	})
}

func TestTheContextEndsAWait(t *testing.T) {
	withServer(t, busyFor(time.Hour), func(f fixture) {
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		err := f.link.Begin("write", "t/a").Try(ctx, func(context.Context) error { return Refusal(http.StatusServiceUnavailable, "busy") })
		if f.wantElapsed(time.Minute, time.Minute); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "busy") {
			f.Errorf("got %v", err)
		}
	})
}

func TestAnAddressIsWaitedForOnlyIfItHasAnswered(t *testing.T) {
	for _, cause := range []error{errors.New("connection refused"), &net.DNSError{Err: "no such host", IsNotFound: true}} {
		withServer(t, busyFor(0), func(f fixture) {
			down := f
			down.send = f.link.Watch(func(*http.Request) (*http.Response, error) { return nil, &net.OpError{Op: "dial", Err: cause} })
			if err := down.put("t/a", ""); !certainlyFailed(err) {
				f.Errorf("got %v", err)
			}
			f.wantElapsed(0, 2*time.Second)
			if err := f.put("t/a", ""); err != nil {
				f.Fatal(err)
			}
			if err := down.put("t/a", ""); !certainlyFailed(err) {
				f.Errorf("got %v", err)
			}
			f.wantElapsed(4*time.Minute, 4*time.Minute+2*time.Second)
		})
	}
}

func TestLimitsComeFromTheOptionsThenTheEnvironment(t *testing.T) {
	t.Setenv("DELTA_STALL_TIMEOUT", "3s")
	t.Setenv("DELTA_RETRY_FOR", "0")
	for given, want := range map[Settings]Settings{
		{}: {StallTimeout: 3 * time.Second},
		{StallTimeout: time.Second, RetryFor: time.Hour}: {StallTimeout: time.Second, RetryFor: time.Hour},
	} {
		if link, err := NewLink("the store", given); err != nil || link.Settings != want {
			t.Errorf("%+v gave %+v, %v", given, link, err)
		}
	}
	for _, text := range []string{"soon", "20", "0", "-1s"} {
		t.Setenv("DELTA_STALL_TIMEOUT", text)
		if _, err := NewLink("the store", Settings{}); !strings.Contains(fmt.Sprint(err), "DELTA_STALL_TIMEOUT") {
			t.Errorf("with %q: %v", text, err)
		}
	}
}

func TestACapOnAttemptsLeavesOtherCallsTheirOwn(t *testing.T) {
	var requests atomic.Int64
	withServer(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 4 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}, func(f fixture) {
		f.link.MaxAttempts = 3
		if err := f.put("t/a", ""); !strings.Contains(fmt.Sprint(err), "AWS_MAX_ATTEMPTS") || requests.Load() != 3 {
			f.Errorf("got %v after %d requests", err, requests.Load())
		}
		if err := f.put("t/b", ""); err != nil {
			f.Error(err)
		}
	})
}

func TestAWaitForAConnectionIsShown(t *testing.T) {
	withServer(t, busyFor(0), func(f fixture) {
		f.send = f.link.Watch((&http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			time.Sleep(time.Minute)
			return nil, errors.New("timed out")
		}}).RoundTrip)
		if err := f.put("t/a", ""); !certainlyFailed(err) || f.records() != 1 {
			f.Errorf("got %v, and logged %q", err, f.log)
		}
		f.wantElapsed(40*time.Second, 41*time.Second)
	})
}
