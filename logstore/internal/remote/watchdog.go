package remote

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// looksPerTimeout is how often the socket's queue is looked at while a request is sent.
const looksPerTimeout = 16

// watchdog cancels one request when nothing has moved for too long.
type watchdog struct {
	cancel context.CancelFunc

	mu    sync.Mutex
	timer *time.Timer
	// timeout is 0 while nobody waits for the network.
	timeout time.Duration
	movedAt time.Time
	// sending holds until the reply of a request with a body begins.
	sending bool
	queued  int
	dialled bool
	conn    net.Conn
	stalled time.Duration
}

// startWatchdog returns the request to send in place of the original.
func startWatchdog(original *http.Request, timeout time.Duration) (*http.Request, *watchdog) {
	ctx, cancel := context.WithCancel(original.Context())
	w := &watchdog{cancel: cancel, sending: original.Body != nil && original.Body != http.NoBody}
	request := original.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: w.getConn, GotConn: w.gotConn}))
	if w.sending {
		request.Body = &sentBody{original.Body, w}
	}
	if w.sending && original.GetBody != nil {
		request.GetBody = func() (io.ReadCloser, error) {
			body, err := original.GetBody()
			return &sentBody{body, w}, err
		}
	}
	w.await(timeout)
	return request, w
}

func (w *watchdog) getConn(string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dialled = true
}

func (w *watchdog) gotConn(info httptrace.GotConnInfo) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conn, w.movedAt = info.Conn, time.Now()
	if secured, ok := info.Conn.(*tls.Conn); ok {
		w.conn = secured.NetConn()
	}
}

// await starts the clock.
func (w *watchdog) await(timeout time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timeout, w.movedAt = timeout, time.Now()
	w.schedule()
}

// rest stops the clock.
func (w *watchdog) rest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timeout, w.sending = 0, false
	w.timer.Stop()
}

func (w *watchdog) stop() {
	w.rest()
	w.cancel()
}

func (w *watchdog) schedule() {
	delay := w.timeout - time.Since(w.movedAt)
	if w.sending {
		delay = min(delay, w.timeout/looksPerTimeout)
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(delay, w.check)
	} else {
		w.timer.Reset(delay)
	}
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timeout == 0 {
		return
	}
	// The kernel takes megabytes at once, and on a slow line they leave long after.
	if w.sending {
		if queued := queuedBytes(w.conn); queued != w.queued {
			w.queued, w.movedAt = queued, time.Now()
		}
	}
	if time.Since(w.movedAt) < w.timeout {
		w.schedule()
		return
	}
	w.stalled = w.timeout
	w.cancel()
	// HTTP/2 would keep a dead connection, and send the next attempt on it.
	if w.conn != nil {
		_ = w.conn.Close()
	}
}

// outcome tells for how long the request stalled, if it did, whether it ever had a
// connection, and whether it asked for one.
func (w *watchdog) outcome() (stalled time.Duration, connected, dialled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stalled, w.conn != nil, w.dialled
}

// sentBody takes each read for a sign that the bytes before it have gone.
type sentBody struct {
	io.ReadCloser
	watch *watchdog
}

func (b *sentBody) Read(p []byte) (int, error) {
	b.watch.mu.Lock()
	b.watch.movedAt = time.Now()
	b.watch.mu.Unlock()
	return b.ReadCloser.Read(p)
}
