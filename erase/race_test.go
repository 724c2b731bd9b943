package erase_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/erase"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/traces"
	"github.com/delta/delta/logstore"
)

var errKilled = errors.New("killed")

// mortal is the store of a process that dies at one of its writes, before or after that takes effect.
type mortal struct {
	logstore.Store
	left  atomic.Int64
	lands bool
}

func (m *mortal) write(do func() error) error {
	switch left := m.left.Add(-1); {
	case left >= 0:
		return do()
	case left == -1 && m.lands:
		return errors.Join(errKilled, do())
	}
	return errKilled
}

func (m *mortal) Create(ctx context.Context, name string, data []byte) error {
	return m.write(func() error { return m.Store.Create(ctx, name, data) })
}

func (m *mortal) Put(ctx context.Context, name string, r io.Reader) error {
	return m.write(func() error { return m.Store.Put(ctx, name, r) })
}

// Delete goes backwards, as a store promises no order.
func (m *mortal) Delete(ctx context.Context, names ...string) (err error) {
	for i := len(names) - 1; i >= 0 && err == nil; i-- {
		err = m.write(func() error { return m.Store.Delete(ctx, names[i]) })
	}
	return err
}

func TestAKilledErasureIsFinishedByTheNext(t *testing.T) {
	for _, settings := range [][]string{
		{feed, vectors, "delta.checkpointPolicy=v2"},
		{"name", "delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg"},
	} {
		for step, survived := 0, false; !survived && !t.Failed(); step++ {
			synctest.Test(t, func(t *testing.T) {
				ctx, store, forced := t.Context(), logstore.Memory(), &erase.Options{Force: true}
				tt.OK(t, withPast(t, store, settings...).Close())
				time.Sleep(time.Duration(step%3) * time.Hour)
				dying := &mortal{Store: store, lands: step%2 == 1}
				dying.left.Store(int64(step))
				table := tt.Must(deltalog.Open(ctx, "", &deltalog.Options{Store: dying, Logger: slog.New(slog.DiscardHandler)}))(t)
				report, err := tt.Must(erase.NewPlan(ctx, table, deltalog.SQL(byName), forced))(t).Run(ctx)
				tt.OK(t, table.Close())
				if survived = dying.left.Load() >= 0; err != nil {
					time.Sleep(time.Second)
					again := tt.Open(t, store)
					tt.Same(t, tt.Read(t, tt.Latest(t, again), "name <> '"+person+"'"), others...)
					report = run(t, again, byName, forced)
				}
				requireErased(t, store, report, others...)
			})
		}
	}
}

// slow takes its time over each commit, so that some are in flight at every moment.
func slow(store logstore.Store, delay time.Duration) logstore.Store {
	return &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if strings.HasSuffix(name, ".json") {
			time.Sleep(delay)
		}
		return store.Create(ctx, name, data)
	}}
}

func TestStreamsLoseNothingAndAFollowerThatKeepsUpSeesADelete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), logstore.Memory()
		tt.OK(t, withPast(t, store, "name", feed, "delta.checkpointPolicy=v2").Close())
		pauses, want := []time.Duration{300 * time.Millisecond, 4 * time.Second, 15 * time.Second}, slices.Clone(others)
		var work sync.WaitGroup
		for stream, pause := range pauses {
			table, batches := tt.Open(t, slow(store, 70*time.Millisecond)), int(30*time.Second/pause)
			for batch := range batches {
				want = append(want, fmt.Sprintf(`%d,"stream","%d"`, 100+batch, stream))
			}
			own := want[len(want)-batches:]
			work.Go(func() {
				for batch, row := range own {
					if _, err := table.Append(ctx, tt.Rows(t, columns, row), &deltalog.WriteOptions{Once: deltalog.Batch(fmt.Sprint(stream), int64(batch))}); err != nil {
						t.Error(err)
					}
					time.Sleep(pause)
				}
				tt.OK(t, table.Close())
			})
		}
		following, stop := context.WithCancel(ctx)
		followed := make(chan []string)
		go func() { followed <- changesButInserts(following, t, tt.Open(t, slow(store, 0))) }()

		time.Sleep(3 * time.Second)
		report := run(t, tt.Open(t, slow(store, 20*time.Millisecond)), byName, &erase.Options{Force: true})
		tt.Same(t, traces.Of(t, store, person, avroRecords))
		work.Wait()
		stop()
		if seen := <-followed; len(seen) != 1 || !strings.HasPrefix(seen[0], `2,"zebulon","x","delete"`) {
			t.Errorf("the follower saw %q", seen)
		}
		requireErased(t, store, report, want...)
		for stream, pause := range pauses {
			if last, _ := tt.Latest(t, tt.Open(t, store)).LastBatch(fmt.Sprint(stream)); last != int64(30*time.Second/pause)-1 {
				t.Errorf("stream %d is at batch %d", stream, last)
			}
		}
	})
}

func changesButInserts(ctx context.Context, t *testing.T, table *deltalog.Table) (seen []string) {
	for commit, err := range changes.Follow(ctx, table, changes.Version(5), nil) {
		var rows []string
		if err == nil {
			rows, err = tt.Drain(commit.Rows)
		}
		if err != nil && ctx.Err() == nil {
			t.Error(err)
		}
		seen = append(seen, slices.DeleteFunc(rows, func(row string) bool { return strings.Contains(row, `"insert"`) })...)
	}
	return seen
}

func TestACommitSlowerThanTheGraceIsNotAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		tt.OK(t, withPast(t, store).Close())
		stalled, outcome := tt.Open(t, slow(store, time.Minute)), make(chan error)
		go func() {
			_, err := stalled.Append(t.Context(), tt.Rows(t, columns, `9,"cy","c"`), nil)
			outcome <- err
		}()
		time.Sleep(time.Second)
		run(t, tt.Open(t, store), byName, &erase.Options{Force: true})
		if err := <-outcome; !errors.As(err, new(*deltalog.UnknownOutcomeError)) {
			t.Errorf("got %v", err)
		}
		tt.Holds(t, tt.Open(t, store), others...)
	})
}

func TestRowsThatArriveMeanwhileStayAndAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		table := withPast(t, store)
		time.AfterFunc(time.Second, func() { tt.Append(t, table, `8,"zebulon","again"`) })
		report := run(t, tt.Open(t, store), byName, &erase.Options{Force: true})
		if report.Complete || len(report.Remnants) != 1 || report.Remnants[0].Reason != erase.WrittenMeanwhile {
			t.Errorf("got %+v", report)
		}
		tt.Holds(t, table, append(others, `8,"zebulon","again"`)...)
	})
}

func TestARunningVacuumIsStillKnownAfterwards(t *testing.T) {
	store := logstore.Memory()
	tt.OK(t, withPast(t, store).Close())
	tt.Put(t, store, "_delta_log/00000000000000000005.json", `{"commitInfo":{"operation":"VACUUM START","operationParameters":{"cutoffTimestamp":"1234"}}}`)
	table := tt.Open(t, store)
	run(t, table, byName, atOnce)
	if running := tt.Must(tt.State(t, table).RunningVacuums(t.Context(), -1, time.Time{}))(t); len(running) != 1 || running[0].Cutoff.UnixMilli() != 1234 {
		t.Errorf("got %+v", running)
	}
}
