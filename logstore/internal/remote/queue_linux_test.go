package remote

import (
	"net"
	"testing"
	"time"
)

func TestBytesThatLeaveTheSocketAreProgress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	// Nobody reads, so the queue fills.
	for queuedBytes(conn) < 256<<10 {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Minute))
		if _, err := conn.Write(make([]byte, 16<<10)); err != nil {
			t.Fatalf("%v, with %d bytes queued", err, queuedBytes(conn))
		}
	}
	// At the last look, long ago, the queue was longer.
	w := &watchdog{cancel: func() {}, conn: conn, sending: true, timeout: time.Hour, queued: 1 << 30}
	w.check()
	w.stop()
	if stalled, _, _ := w.outcome(); stalled > 0 {
		t.Error("a queue that has shrunk was taken for a stall")
	}
	_ = conn.Close()
}
