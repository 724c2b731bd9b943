package remote

import (
	"net"

	"golang.org/x/sys/unix"
)

// queuedBytes returns how much of what was written the peer has yet to acknowledge.
func queuedBytes(conn net.Conn) (queued int) {
	socket, ok := conn.(*net.TCPConn)
	if !ok {
		return 0
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { queued, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	}
	return queued
}
