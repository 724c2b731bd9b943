// Package coordinatortest is the suite that every coordinator.Coordinator passes.
package coordinatortest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// Open returns one process's coordinator of the table in files.
type Open func(files logstore.Store) coordinator.Coordinator

// Run calls newTable once for each test, for what the processes on one table share.
func Run(t *testing.T, newTable func(t *testing.T) Open) {
	for name, test := range map[string]func(*testing.T, Open){
		"OneOfManyWins": oneOfManyWins, "TheTailHasEveryWin": theTailHasEveryWin,
		"ARefusalWritesNothing": aRefusalWritesNothing, "NoFaultMisreportsACommit": noFaultMisreportsACommit,
	} {
		t.Run(name, func(t *testing.T) { test(t, newTable(t)) })
	}
}

func want(t *testing.T, c coordinator.Coordinator, version int64, data string, wanted coordinator.Outcome) {
	t.Helper()
	got, err := c.Commit(t.Context(), version, []byte(data))
	if got != wanted || (err == nil) != (wanted == coordinator.Won) {
		t.Fatalf("%q as version %d: outcome %d (%v), want %d", data, version, got, err, wanted)
	}
	if lost, _ := errors.AsType[*coordinator.LostError](err); got == coordinator.Lost {
		if stored, err := c.ReadCommit(t.Context(), version); err != nil || lost.First != version || !bytes.Equal(lost.Commits[0], stored) {
			t.Fatalf("the loser of version %d is shown %+v, and the log has %q (%v)", version, lost.Winners, stored, err)
		}
	}
}

func oneOfManyWins(t *testing.T, open Open) {
	files, outcomes := &faultyBucket{Store: logstore.Memory()}, make([]coordinator.Outcome, 16)
	var racing sync.WaitGroup
	for i := range outcomes {
		racing.Go(func() { outcomes[i], _ = open(files).Commit(t.Context(), 0, fmt.Append(nil, i)) })
	}
	racing.Wait()
	stored, err := open(files).ReadCommit(t.Context(), 0)
	if err != nil || !slices.Contains(outcomes, coordinator.Won) {
		t.Fatalf("outcomes %v: %v", outcomes, err)
	}
	for i, outcome := range outcomes {
		wanted := coordinator.Lost
		if fmt.Sprint(i) == string(stored) {
			wanted = coordinator.Won
		}
		if outcome != wanted {
			t.Errorf("writer %d has outcome %d, and the log holds %s", i, outcome, stored)
		}
		want(t, open(files), 0, fmt.Sprint(i), wanted)
	}
}

func theTailHasEveryWin(t *testing.T, open Open) {
	files := &faultyBucket{Store: logstore.Memory()}
	writer, reader := open(files), open(files)
	for version := range int64(4) {
		want(t, writer, version, "ours", coordinator.Won)
	}
	if got := tail(t, reader, 2); !slices.Equal(got, []int64{2, 3}) {
		t.Errorf("the tail from 2 has %v", got)
	}
	if _, err := reader.ReadCommit(t.Context(), 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a version that nobody has won: %v", err)
	}
	if reader.Freshness() <= 0 {
		t.Error("no head is ever fresh")
	}
}

func tail(t *testing.T, c coordinator.Coordinator, from int64) (versions []int64) {
	for object, err := range c.Tail(t.Context(), from) {
		if err != nil {
			t.Fatal(err)
		}
		if name := logfile.Parse(object.Name); name.Kind == logfile.Commit {
			versions = append(versions, name.Version)
		}
	}
	slices.Sort(versions)
	return versions
}

func aRefusalWritesNothing(t *testing.T, open Open) {
	files := logstore.Memory()
	want(t, open(&faultyBucket{Store: files, failAt: 1, fault: logstore.ErrRejected}), 0, "refused", coordinator.Refused)
	want(t, open(&faultyBucket{Store: files}), 0, "next", coordinator.Won)
}

// noFaultMisreportsACommit fails each write of a commit in turn, before and after it lands.
func noFaultMisreportsACommit(t *testing.T, open Open) {
	files := logstore.Memory()
	other := open(&faultyBucket{Store: files})
	want(t, other, 0, "first", coordinator.Won)
	for version := int64(1); version <= 8; version++ {
		c := open(&faultyBucket{Store: files, failAt: (version + 1) / 2, lands: version%2 == 0, fault: io.ErrUnexpectedEOF})
		outcome, _ := c.Commit(t.Context(), version, []byte("ours"))
		if visible := slices.Contains(tail(t, other, version), version); outcome == coordinator.Lost ||
			outcome == coordinator.Won && !visible || outcome == coordinator.Refused && visible {
			t.Fatalf("version %d has outcome %d; in the tail: %t", version, outcome, visible)
		}
		want(t, c, version, "ours", coordinator.Won)
		want(t, other, version, "theirs", coordinator.Lost)
	}
}

// faultyBucket fails one write, counting from 1.
type faultyBucket struct {
	logstore.Store
	failAt int64
	lands  bool
	fault  error
	writes atomic.Int64
}

func (*faultyBucket) URL() string { return "s3://bucket/table" }

func (b *faultyBucket) Create(ctx context.Context, name string, data []byte) error {
	return b.write(func() error { return b.Store.Create(ctx, name, data) })
}

func (b *faultyBucket) Put(ctx context.Context, name string, r io.Reader) error {
	return b.write(func() error { return b.Store.Put(ctx, name, r) })
}

func (b *faultyBucket) write(do func() error) error {
	if b.writes.Add(1) != b.failAt {
		return do()
	}
	if b.lands {
		_ = do() // its reply is lost
	}
	return b.fault
}
