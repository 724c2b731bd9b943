package unity

import (
	"context"
	"io"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

// readOnly refuses every write with a reason.
type readOnly struct {
	logstore.Store
	refusal error
}

func onlyRead(files logstore.Store, reason error) logstore.Store {
	store := readOnly{files, errs.Mark(errs.ErrRejected, reason)}
	if rerooter, ok := files.(logstore.Rerooter); ok {
		return rerootable{store, rerooter}
	}
	return store
}

func (r readOnly) Capabilities() logstore.Capabilities { return logstore.CapabilitiesOf(r.Store) }

func (r readOnly) Create(context.Context, string, []byte) error { return r.refusal }
func (r readOnly) Put(context.Context, string, io.Reader) error { return r.refusal }
func (r readOnly) Delete(context.Context, ...string) error      { return r.refusal }

type rerootable struct {
	readOnly
	rerooter logstore.Rerooter
}

func (r rerootable) Reroot(path string) logstore.Store {
	return onlyRead(r.rerooter.Reroot(path), r.refusal)
}
