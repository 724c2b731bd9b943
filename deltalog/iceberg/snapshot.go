package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

const (
	// manifestFiles is the most files in a manifest, and so bounds what one removal rewrites.
	manifestFiles = 4096
	// mergeAt is how many small manifests make a sync merge them.
	mergeAt = 32
	// replayLimit is the most commits that are worth reading in place of the file list.
	replayLimit = 100
)

// builder writes the manifests of one Iceberg snapshot.
type builder struct {
	delta           *state.Snapshot
	layout          *layout
	columns         tableSchema
	spec            partitionSpec
	lastPartitionID int
	origin
	// number is that of the metadata file that is to hold the snapshot.
	number int64

	manifests []manifest
	open      *manifestWriter
	// onlyAdds says that every file of the snapshot before is still there.
	onlyAdds bool
}

func isSmall(m manifest) bool { return m.files() < manifestFiles/2 }

func countFiles(manifests []manifest) (files, rows int64) {
	for _, m := range manifests {
		files, rows = files+int64(m.files()), rows+m.AddedRows+m.ExistingRows
	}
	return files, rows
}

// build lists the Delta snapshot's files, in the previous metadata's manifests where those still hold.
func (b *builder) build(ctx context.Context, previous *metadata) error {
	if previous.fits(b.layout) {
		err := b.update(ctx, previous)
		if !errors.Is(err, errDamaged) {
			return err
		}
	}
	b.manifests, b.onlyAdds = nil, previous.number == 0
	return b.addMissing(ctx, nil, nil)
}

func (b *builder) update(ctx context.Context, previous *metadata) error {
	old, err := readAvro[manifest](ctx, b.delta.Log.Store, previous.Snapshots[0].ManifestList)
	if err != nil {
		return err
	}
	large := slices.DeleteFunc(slices.Clone(old), isSmall)
	if len(old)-len(large) >= mergeAt {
		return b.reconcile(ctx, old, true)
	}
	before, _ := countFiles(old)
	adds, ok := b.appendedSince(ctx, previous.deltaVersion(), before)
	if !ok {
		return b.reconcile(ctx, old, false)
	}
	b.manifests, b.onlyAdds = old, true
	for _, add := range adds {
		if err := b.add(ctx, b.locateData(add.Path), add, b.origin); err != nil {
			return err
		}
	}
	return b.flush(ctx)
}

// appendedSince returns the files that are new since a version, if the log can
// still show that nothing else has happened to the files.
func (b *builder) appendedSince(ctx context.Context, version, filesBefore int64) (adds []*actions.Add, ok bool) {
	if behind := b.delta.Version - version; behind < 0 || behind > replayLimit {
		return nil, false
	}
	for commit, err := range b.delta.Commits(ctx, version+1) {
		if err != nil {
			return nil, false
		}
		for _, action := range commit.Actions {
			if action.Remove != nil {
				return nil, false
			}
			if action.Add != nil {
				adds = append(adds, action.Add)
			}
		}
	}
	// An add may name a file that was there already, which the count gives away.
	totals, err := b.delta.Totals(ctx)
	return adds, err == nil && totals.Files == filesBefore+int64(len(adds))
}

// reconcile compares manifests with the live files. It keeps those that have
// lost no file, unless they are to be merged, and writes the other files anew.
func (b *builder) reconcile(ctx context.Context, old []manifest, merge bool) error {
	live := map[string]bool{}
	for batch, err := range b.delta.Batches(ctx, state.Query{Query: checkpointio.Query{Want: checkpointio.Identity}, Passing: true}) {
		if err != nil {
			return err
		}
		for i := range batch.Len() {
			live[b.locateData(batch.Path(i))] = true
		}
	}
	store := b.delta.Log.Store
	read := func(ctx context.Context, m manifest) ([]entry, error) { return readAvro[entry](ctx, store, m.Path) }
	listed, moved := map[string]bool{}, map[string]origin{}
	b.onlyAdds = true
	for entries, err := range parallel.Map(ctx, storeio.Workers(store), parallel.Slice(old), read) {
		if err != nil {
			return err
		}
		m := old[0]
		if old = old[1:]; len(entries) != m.files() {
			return fmt.Errorf("%w: %s is cut short", errDamaged, m.Path)
		}
		whole := !slices.ContainsFunc(entries, func(e entry) bool { return !live[e.File.Path] })
		keep := whole && (!merge || !isSmall(m))
		b.onlyAdds = b.onlyAdds && whole
		if keep {
			b.manifests = append(b.manifests, m)
		}
		for _, e := range entries {
			if keep {
				listed[e.File.Path] = true
			} else if e.SnapshotID != nil && e.Sequence != nil {
				moved[e.File.Path] = origin{*e.SnapshotID, *e.Sequence}
			}
		}
	}
	return b.addMissing(ctx, listed, moved)
}

// addMissing writes the live files that no kept manifest lists.
func (b *builder) addMissing(ctx context.Context, listed map[string]bool, moved map[string]origin) error {
	for add, err := range b.delta.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return err
		}
		path := b.locateData(add.Path)
		if listed[path] {
			continue
		}
		from, known := moved[path]
		if !known {
			from = b.origin
		}
		if err := b.add(ctx, path, add, from); err != nil {
			return err
		}
	}
	return b.flush(ctx)
}

// locateData returns a data file's URL, which Iceberg does not escape.
func (b *builder) locateData(logPath string) string {
	return storeio.DecodePath(b.delta.Log.Paths.Absolute(logPath))
}

func (b *builder) add(ctx context.Context, path string, add *actions.Add, from origin) (err error) {
	if b.open == nil {
		if b.open, err = newManifestWriter(b.layout, b.columns, b.spec, b.origin); err != nil {
			return err
		}
	}
	if err := b.open.add(path, add, from); err != nil || b.open.listed.files() < manifestFiles {
		return err
	}
	return b.flush(ctx)
}

func (b *builder) flush(ctx context.Context) error {
	if b.open == nil {
		return nil
	}
	data, listed, err := b.open.finish()
	if err != nil {
		return err
	}
	listed.Path, err = b.put(ctx, "manifest", data)
	b.manifests, b.open = append(b.manifests, listed), nil
	return err
}

func (b *builder) writeList(ctx context.Context) (location string, err error) {
	var data bytes.Buffer
	encoder, err := newEncoder(&data, listSchema(), map[string][]byte{
		"snapshot-id": strconv.AppendInt(nil, b.snapshotID, 10), "sequence-number": strconv.AppendInt(nil, b.sequence, 10),
	})
	if err != nil {
		return "", err
	}
	for _, m := range b.manifests {
		if err := encoder.Encode(m); err != nil {
			return "", err
		}
	}
	if err := encoder.Close(); err != nil {
		return "", err
	}
	return b.put(ctx, "snap", data.Bytes())
}

func (b *builder) put(ctx context.Context, kind string, data []byte) (location string, err error) {
	log := b.delta.Log
	name := fmt.Sprintf("%s/%s-v%d-%s.avro", dir, kind, b.number, log.Env.UUID())
	return locate(log.Store, name), log.Store.Put(ctx, name, bytes.NewReader(data))
}
