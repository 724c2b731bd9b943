package state

import (
	"context"
	"iter"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// sidecar is one file of the last checkpoint, as the commits since have left it.
type sidecar struct {
	*actions.Sidecar
	Totals
	removes int64
	// outdated says that it holds an action that has been superseded or has expired,
	// or that its columns are not those of the checkpoint being written.
	outdated bool
}

func (l *Log) openSidecar(ctx context.Context, action *actions.Sidecar) (*checkpointio.Reader, error) {
	name := logfile.SidecarName(storeio.DecodePath(action.Path))
	return checkpointio.Open(ctx, l.Store, []logstore.Object{{Name: name, Size: action.SizeInBytes}})
}

// reuseSidecars makes a V2 checkpoint's content hold only what the last
// checkpoint's sidecars lack, and returns the totals of those that it keeps. It
// changes nothing if they cannot be built on.
func (s *Snapshot) reuseSidecars(ctx context.Context, content *checkpointio.Content) (kept Totals) {
	// Log clean-up may delete the sidecars of any checkpoint but the newest.
	files, err := s.Log.list(ctx, s.segment.Load().checkpointVersion())
	if err != nil || len(files.checkpoints) == 0 || files.checkpoints[0].version >= s.Version {
		return kept
	}
	g := s.segment.Load().rebased(files.checkpoints[0], nil)
	if g.checkpointVersion() != files.checkpoints[0].version {
		return kept
	}
	last, newer, err := s.Log.openSegment(ctx, g, checkpointio.Query{}, true)
	if err != nil {
		return kept
	}
	sidecars, err := s.inspectSidecars(ctx, last, newer, content.Format)
	if err != nil || len(sidecars) == 0 {
		return kept
	}

	// Merging only sidecars no larger than twice the new one writes each action a
	// logarithmic number of times.
	pending := int64(len(newer.touched))
	for _, old := range slices.Backward(sidecars) {
		size := old.Files + old.removes
		if old.outdated = old.outdated || size <= 2*pending && size < checkpointio.SidecarActions/2; old.outdated {
			pending += size
		}
	}
	var rewritten []*actions.Sidecar
	for _, old := range sidecars {
		if old.outdated {
			rewritten = append(rewritten, old.Sidecar)
			continue
		}
		content.V2.Kept, content.V2.KeptRemoves = append(content.V2.Kept, old.Sidecar), content.V2.KeptRemoves+old.removes
		kept.Files, kept.Bytes = kept.Files+old.Files, kept.Bytes+old.Bytes
	}
	content.V2.KeptAdds = kept.Files
	content.Files, content.Tombstones = s.Log.filesOf(ctx, rewritten, newer), s.Log.tombstonesOf(ctx, rewritten, newer)
	return kept
}

func (s *Snapshot) inspectSidecars(ctx context.Context, last *checkpointio.Reader, newer *tail, format checkpointio.Format) (sidecars []*sidecar, err error) {
	for _, action := range last.Summary() {
		if action.Sidecar != nil {
			sidecars = append(sidecars, &sidecar{Sidecar: action.Sidecar})
		}
	}
	l, expired := s.Log, s.tombstoneExpiry()
	return sidecars, parallel.Each(ctx, min(storeio.Workers(l.Store), 8), len(sidecars), func(ctx context.Context, i int) error {
		old := sidecars[i]
		reader, err := l.openSidecar(ctx, old.Sidecar)
		if err != nil {
			return err
		}
		old.outdated = !reader.HasFormat(format)
		for batch, err := range reader.Files(ctx, checkpointio.Query{Want: checkpointio.Identity | checkpointio.Size}) {
			if err != nil {
				return err
			}
			old.add(batch)
			old.outdated = old.outdated || len(l.untouched(newer, batch)) < batch.Len()
		}
		for remove, err := range reader.Tombstones(ctx) {
			if err != nil {
				return err
			}
			old.removes++
			old.outdated = old.outdated || l.touches(newer, remove) || expired(remove)
		}
		return nil
	})
}

// filesOf yields the live files of some sidecars, then those of the commits since.
func (l *Log) filesOf(ctx context.Context, sidecars []*actions.Sidecar, newer *tail) iter.Seq2[*checkpointio.Batch, error] {
	return parallel.Generate(func(emit func(*checkpointio.Batch) bool) error {
		for _, action := range sidecars {
			reader, err := l.openSidecar(ctx, action)
			if err != nil {
				return err
			}
			for batch, err := range reader.Files(ctx, checkpointio.Query{Want: checkpointio.All}) {
				if err != nil || !emit(batch.Take(l.untouched(newer, batch))) {
					return err
				}
			}
		}
		for _, batch := range newer.added {
			emit(batch)
		}
		return nil
	})
}

func (l *Log) tombstonesOf(ctx context.Context, sidecars []*actions.Sidecar, newer *tail) iter.Seq2[*actions.Remove, error] {
	return parallel.Generate(func(emit func(*actions.Remove) bool) error {
		for _, action := range sidecars {
			reader, err := l.openSidecar(ctx, action)
			if err != nil {
				return err
			}
			for remove, err := range reader.Tombstones(ctx) {
				if err != nil || !l.touches(newer, remove) && !emit(remove) {
					return err
				}
			}
		}
		for _, remove := range newer.removed {
			emit(remove)
		}
		return nil
	})
}
