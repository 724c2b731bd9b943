//go:build !linux

package remote

import "net"

// queuedBytes is not known here. A slow upload relies on the wait for a reply
// growing with each attempt.
func queuedBytes(net.Conn) int { return 0 }
