package checkpointio

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// SidecarActions is the number of actions from which a sidecar takes no more.
const SidecarActions = 50_000

// V2 makes a checkpoint a V2 one, whose file actions are in sidecars.
type V2 struct {
	// NewID returns a UUID to name a sidecar by.
	NewID func() string
	// Now is the time to record for new sidecars.
	Now time.Time
	// Kept are sidecars of the newest checkpoint whose actions all still hold. The
	// checkpoint's Files and Tombstones leave those out.
	Kept []*actions.Sidecar
	// KeptAdds and KeptRemoves count them.
	KeptAdds, KeptRemoves int64
}

// sidecarWriter spreads file actions over sidecars.
type sidecarWriter struct {
	ctx     context.Context
	store   logstore.Store
	content Content

	open       *fileWriter
	names      []string
	done       []actions.Action
	rows, adds int64
	bytes      int64
}

// writeSidecars returns the actions that take the place of a checkpoint's file actions.
func (s *sidecarWriter) writeSidecars() ([]actions.Action, error) {
	v2 := s.content.V2
	s.done = []actions.Action{{CheckpointMetadata: &actions.CheckpointMetadata{Version: s.content.Version}}}
	s.rows, s.adds = v2.KeptAdds+v2.KeptRemoves, v2.KeptAdds
	for _, kept := range v2.Kept {
		s.done, s.bytes = append(s.done, actions.Action{Sidecar: kept}), s.bytes+kept.SizeInBytes
	}
	err := writeFileActions(s.content, s.writeColumn)
	if err == nil {
		err = s.finish()
	}
	return s.done, err
}

func (s *sidecarWriter) writeColumn(name string, filled arrow.Array) (err error) {
	if s.open == nil {
		s.names = append(s.names, logfile.SidecarDir+"/"+s.content.V2.NewID()+".parquet")
		if s.open, err = newFileWriter(s.ctx, s.store, s.names[len(s.names)-1], s.content.Format, nil); err != nil {
			return err
		}
	}
	if err := s.open.writeColumn(name, filled); err != nil || s.open.rows < SidecarActions {
		return err
	}
	return s.finish()
}

func (s *sidecarWriter) finish() error {
	w := s.open
	if w == nil {
		return nil
	}
	if err := w.close(); err != nil {
		return err
	}
	s.open, s.rows, s.adds, s.bytes = nil, s.rows+w.rows, s.adds+w.adds, s.bytes+w.parquet.Size()
	s.done = append(s.done, actions.Action{Sidecar: &actions.Sidecar{
		Path: path.Base(s.names[len(s.names)-1]), SizeInBytes: w.parquet.Size(), ModificationTime: s.content.V2.Now.UnixMilli(),
	}})
	return nil
}

// abandon deletes what it can of sidecars that no checkpoint names. Log clean-up takes the rest.
func (s *sidecarWriter) abandon() {
	if s.open != nil {
		s.open.upload.Abort()
	}
	_ = s.store.Delete(s.ctx, s.names...)
}

// HasFormat reports whether the add actions of the files given to Open have the
// fields and types that Write gives them in a format. The codec does not count.
func (r *Reader) HasFormat(format Format) bool {
	want := format.addField()
	for _, p := range r.parts {
		if p.file == nil {
			return false
		}
		columns, err := p.file.Schema()
		if i := columns.Index(want.Name); err != nil || i < 0 || !sameShape(columns[i], want) {
			return false
		}
	}
	return true
}

// sameShape overlooks nullability and metadata, which a file need not keep.
func sameShape(a, b schema.Field) bool {
	return a.Name == b.Name && a.Type.Kind == b.Type.Kind && a.Type.Precision == b.Type.Precision && a.Type.Scale == b.Type.Scale &&
		slices.EqualFunc(a.Type.Fields, b.Type.Fields, sameShape)
}
