package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// pipes is a listener whose connections heed a fake clock.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) Accept() (net.Conn, error) {
	if conn, isOpen := <-p; isOpen {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (f fixture) runOn(listener net.Listener) {
	ended := make(chan error)
	ctx, stop := context.WithCancel(f.Context())
	go func() { ended <- f.server.Run(ctx, listener, nil) }()
	f.Cleanup(func() {
		stop()
		tt.OK(f, <-ended)
	})
}

// run returns a function that sends some text on a new connection.
func (f fixture) run() (send func(text string) net.Conn) {
	listener := make(pipes)
	f.runOn(listener)
	return func(text string) net.Conn {
		client, own := net.Pipe()
		f.Cleanup(func() { _ = client.Close() })
		listener <- own
		tt.Must(io.WriteString(client, text))(f)
		return client
	}
}

func doorOf(route door.Route) door.Door {
	route.Pattern = "GET /test"
	return door.Door{OpenAPI: []byte(`{"paths":{"/test":{"get":{}}}}`), Routes: []door.Route{route}}
}

func TestNoClientThatStallsKeepsItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := startInFolder(t, t.TempDir()).run()
		for _, line := range []string{"POST /none", "POST /healthz", "OPTIONS *", "GET //healthz", "POST " + ordersRows} {
			for _, length := range []int{0, 10} {
				conn := send(fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", line, length))
				time.Sleep(5 * time.Minute)
				if conn.SetDeadline(time.Now()) == nil {
					t.Errorf("%s with %d bytes to come is still connected", line, length)
				}
			}
		}
	})
}

func TestSlowWorkIsNoStallButASlowBodyIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInFolder(t, t.TempDir(), doorOf(door.Route{Handle: func(c *door.Call) error {
			time.Sleep(5 * time.Minute)
			return fmt.Errorf("the store: %w", os.ErrDeadlineExceeded)
		}}))
		send := f.run()
		for request, status := range map[string]string{"GET /test HTTP/1.1": "500", "POST " + ordersRows + " HTTP/1.1\r\nContent-Length: 9": "408"} {
			conn := send(request + "\r\nHost: localhost\r\nConnection: close\r\nContent-Type: text/csv\r\nAuthorization: Bearer " + f.token + "\r\n\r\n")
			if reply := string(tt.Must(io.ReadAll(conn))(t)); !strings.HasPrefix(reply, "HTTP/1.1 "+status) {
				t.Errorf("want %s, got %s", status, reply)
			}
		}
	})
}

func TestATokensHeavyRequestsTakeTurnsAndHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int64
		finish := make(chan struct{})
		f := startInFolder(t, t.TempDir(), doorOf(door.Route{IsHeavy: true, Handle: func(*door.Call) error {
			begun.Add(1)
			<-finish
			return nil
		}}))
		var clients sync.WaitGroup
		for range 40 {
			clients.Go(func() { f.want("/test", "", http.StatusOK, "") })
		}
		synctest.Wait()
		clients.Go(func() { f.as("other", "read:*").want("/test", "", http.StatusOK, "") })
		if synctest.Wait(); begun.Load() != 16+1 {
			t.Errorf("%d requests are under way", begun.Load())
		}
		close(finish)
		clients.Wait()
	})
}

func TestARefusalThatLeavesInputUnreadEndsWithoutAReset(t *testing.T) {
	listener := tt.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	startInFolder(t, t.TempDir()).runOn(listener)
	conn := tt.Must(new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String()))(t)
	defer func() { _ = conn.Close() }()
	tt.Must(io.WriteString(conn, "GET /healthz HTTP/1.1\r\nX-Long: "+strings.Repeat("a", 64<<10)))(t)
	if reply, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(reply), "HTTP/1.1 431") {
		t.Errorf("got %q and %v", reply, err)
	}
}

func TestConnectionsBeyondTheLimitWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := startInFolder(t, t.TempDir()).run()
		started := time.Now()
		for range 4096 {
			send("")
		}
		before := time.Since(started)
		if send(""); before != 0 || time.Since(started) != 10*time.Second {
			t.Errorf("the limit was reached after %v, and the next got in after %v", before, time.Since(started))
		}
	})
}
