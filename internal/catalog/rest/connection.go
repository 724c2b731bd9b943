package rest

import (
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"
)

// connectionWatch tells a request that never had a connection, as after a bad certificate, from one that was cut off.
type connectionWatch struct{ asked, got atomic.Bool }

func (w *connectionWatch) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { w.asked.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { w.got.Store(true) },
	})
}

// neverMade is false if it cannot tell, as with a transport that reports nothing.
func (w *connectionWatch) neverMade(failure error) bool {
	failed, _ := errors.AsType[*net.OpError](failure)
	return failed != nil && failed.Op == "dial" || w.asked.Load() && !w.got.Load()
}
