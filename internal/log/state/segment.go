package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// segment is a log segment: the files that make one version.
//
//   - It has at most one checkpoint, with all of its parts.
//   - Its commits are in order, and cover each version after the checkpoint, or from
//     0, up to its own, exactly once. A compaction file covers several.
//   - It never changes. A later version, or a newer checkpoint, makes another segment.
type segment struct {
	version    int64
	checkpoint *checkpointFiles
	commits    []*commitFile
	// counted is the newest version, at or before this one, whose totals are known.
	counted *countedVersion
}

// Totals measures a table's live files.
type Totals struct{ Files, Bytes int64 }

type countedVersion struct {
	version int64
	Totals
}

// commitFile is a commit, or a compaction of the commits from first to version.
type commitFile struct {
	first, version int64
	name           string
	size           int64
	// data is the content, if it is being kept.
	data []byte
	// change is what the commit did to the totals, if that is known exactly.
	change *Totals
}

type checkpointFiles struct {
	version int64
	parts   []logstore.Object
	// opened serves the first listing of files after a load. It is not kept
	// longer, as another writer may replace a checkpoint with other bytes.
	opened atomic.Pointer[checkpointio.Reader]
}

func (c *checkpointFiles) name() string { return c.parts[0].Name }

func (g *segment) checkpointVersion() int64 {
	if g.checkpoint == nil {
		return -1
	}
	return g.checkpoint.version
}

func (g *segment) commitsAfter(version int64) []*commitFile {
	start, _ := slices.BinarySearchFunc(g.commits, version+1, func(c *commitFile, v int64) int { return int(c.version - v) })
	return g.commits[start:]
}

// commit returns the file of one version, from the segment if it is there.
func (g *segment) commit(version int64) *commitFile {
	if later := g.commitsAfter(version - 1); len(later) > 0 && later[0].first == version && later[0].version == version {
		return later[0]
	}
	return namedCommit(version)
}

func (g *segment) totals() (Totals, bool) {
	if g.counted == nil || g.counted.version < g.checkpointVersion() {
		return Totals{}, false
	}
	totals := g.counted.Totals
	for _, commit := range g.commitsAfter(g.counted.version) {
		if commit.change == nil {
			return Totals{}, false
		}
		totals.Files += commit.change.Files
		totals.Bytes += commit.change.Bytes
	}
	return totals, true
}

func (g *segment) extended(commits []*commitFile) *segment {
	next := *g
	next.commits = slices.Concat(g.commits, commits)
	next.version = commits[len(commits)-1].version
	return &next
}

// rebased returns the same version, starting from a newer checkpoint.
func (g *segment) rebased(onto *checkpointFiles, counted *countedVersion) *segment {
	if onto == nil || onto.version <= g.checkpointVersion() || onto.version > g.version {
		return g
	}
	if totals, known := g.totals(); known {
		counted = &countedVersion{g.version, totals}
	}
	return &segment{version: g.version, checkpoint: onto, commits: slices.Clone(g.commitsAfter(onto.version)), counted: counted}
}

// shortcutError says that a checkpoint or compaction file cannot be read. The
// commits that it stands for may still give the same answer.
type shortcutError struct {
	name string
	err  error
}

func (e *shortcutError) Error() string { return e.err.Error() }
func (e *shortcutError) Unwrap() error { return e.err }

func (c *checkpointFiles) unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil || storeio.IsOutage(err) {
		return fmt.Errorf("read the checkpoint of version %d: %w", c.version, err)
	}
	return &shortcutError{c.name(), errs.New(errs.ErrCorrupt, "the checkpoint of version %d cannot be read: %w", c.version, err)}
}

func (l *Log) openCheckpoint(ctx context.Context, files *checkpointFiles) (*checkpointio.Reader, error) {
	if reader := files.opened.Swap(nil); reader != nil {
		return reader, nil
	}
	reader, err := checkpointio.Open(ctx, l.Store, files.parts)
	if err != nil {
		return nil, files.unreadable(ctx, err)
	}
	for _, action := range reader.Summary() {
		if v2 := action.CheckpointMetadata; v2 != nil && v2.Version != files.version {
			return nil, files.unreadable(ctx, fmt.Errorf("%s holds version %d", files.name(), v2.Version))
		}
	}
	var state summary
	state.apply(reader.Summary())
	if missing := state.missing(); missing != "" {
		return nil, errs.New(errs.ErrCorrupt, "%s, the checkpoint of version %d, has no %s action", files.name(), files.version, missing)
	}
	return reader, nil
}

var commitBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// decodeCommit returns what decode makes of a commit, which must not share its bytes.
func (l *Log) decodeCommit(ctx context.Context, file *commitFile, decode func([]byte) ([]actions.Action, error)) (list []actions.Action, err error) {
	data := file.data
	if data == nil {
		content := commitBuffers.Get().(*bytes.Buffer)
		defer func() {
			content.Reset()
			poison.Fill(content.AvailableBuffer())
			commitBuffers.Put(content)
		}()
		content.Grow(int(min(max(file.size, 0), keptCommitBytes)) + bytes.MinRead)
		err = l.readInto(ctx, content, file.name)
		data = content.Bytes()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), IsStub(data):
		err = &gapError{file.first}
	case err != nil:
		return nil, fmt.Errorf("read version %d from %s/%s: %w", file.version, l.Store.URL(), file.name, err)
	case len(bytes.TrimSpace(data)) == 0:
		err = errs.New(errs.ErrCorrupt, "version %d, %s, is empty", file.version, file.name)
	default:
		if list, err = decode(data); err == nil && file.first < file.version {
			err = l.checkReconciled(list)
		}
		if err != nil {
			err = errs.New(errs.ErrCorrupt, "version %d, %s: %w", file.version, file.name, err)
		}
	}
	if err != nil && file.name != namedCommit(file.version).name {
		err = &shortcutError{file.name, err}
	}
	return list, err
}

func (l *Log) readInto(ctx context.Context, content *bytes.Buffer, name string) error {
	body, err := l.Store.Get(ctx, name, 0, -1)
	if err != nil {
		return err
	}
	_, err = content.ReadFrom(body)
	return errors.Join(err, body.Close())
}
