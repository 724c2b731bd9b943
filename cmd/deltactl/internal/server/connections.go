package server

import (
	"net"
	"net/http"
	"sync"
)

// limitedListener accepts a connection once there is a place for it. Unlike netutil's, it does not wrap them:
// net/http needs their CloseWrite, or a refusal that leaves input unread ends in a reset.
type limitedListener struct {
	net.Listener
	places  chan struct{}
	closed  chan struct{}
	closing sync.Once
}

func limitConnections(listener net.Listener) *limitedListener {
	return &limitedListener{Listener: listener, places: make(chan struct{}, maxConnections), closed: make(chan struct{})}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	select {
	case l.places <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.places
	}
	return conn, err
}

func (l *limitedListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

// follow is for http.Server.ConnState.
func (l *limitedListener) follow(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		<-l.places
	}
}
