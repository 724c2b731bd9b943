package logstore

import "strings"

// Capabilities says what a store does beyond what every [Store] must. Each false is safe to assume.
type Capabilities struct {
	// CheapRequests says that a request costs no round trip, as on a disk. Writers then
	// look at the log before every commit, and readers fetch only the bytes that they need.
	CheapRequests bool
	// DurableOnceVisible says that a file that can be read will survive a power cut, even
	// if the call that wrote it failed. A commit whose reply was lost can then be confirmed.
	DurableOnceVisible bool
	// FailuresAreFinal says that a write cannot land after its call has returned an error.
	FailuresAreFinal bool
}

// Capable is a Store that states its capabilities.
type Capable interface {
	Capabilities() Capabilities
}

// CapabilitiesOf returns what a store states. A wrapper that has the method
//
//	Unwrap() logstore.Store
//
// has those of the store inside it. A store that states nothing is taken for a disk
// if its URL starts with file: or memory:, and otherwise for an object store.
func CapabilitiesOf(store Store) Capabilities {
	switch s := store.(type) {
	case Capable:
		return s.Capabilities()
	case interface{ Unwrap() Store }:
		if inner := s.Unwrap(); inner != nil {
			return CapabilitiesOf(inner)
		}
	}
	if url := store.URL(); strings.HasPrefix(url, "file:") || strings.HasPrefix(url, "memory:") {
		return inProcess
	}
	return Capabilities{DurableOnceVisible: true}
}

// inProcess is for stores whose work is done by the time that a call returns.
var inProcess = Capabilities{CheapRequests: true, FailuresAreFinal: true}

func (*local) Capabilities() Capabilities  { return inProcess }
func (*memory) Capabilities() Capabilities { return inProcess }
