package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// rows is the model of the table: the value of each id.
type rows map[int64]int64

func (r rows) text() (lines []string) {
	for id, value := range r {
		lines = append(lines, fmt.Sprintf("%d,%d,%d", id, id%parts, value))
	}
	slices.Sort(lines)
	return lines
}

// effect changes the model as an operation changes the table. Earlier holds the
// model at each version before.
type effect func(table rows, earlier []rows) error

// write is one call that may have changed the table, and what it was told.
type write struct {
	what           string
	effect         effect
	called, ended  int64
	commit         deltalog.Commit
	err            error
	unknownOutcome *deltalog.UnknownOutcomeError
	// changesNothing says that it succeeded without making a version.
	changesNothing bool
}

type read struct {
	called, ended int64
	version       int64
	rows          []string
	// latest says that it asked for the newest version.
	latest bool
}

// errNoCommit is what an operation returns to record if it succeeded without making a version.
var errNoCommit = errors.New("nothing to commit")

// record runs an operation, notes its outcome, and reports whether it succeeded.
func (c *client) record(what string, change effect, run func(context.Context, *deltalog.Table) (deltalog.Commit, error)) bool {
	ctx, table := c.open()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.process.cancelCall.Store(&cancel)
	w := &write{what: fmt.Sprintf("%s by %s", what, c.process.name), effect: change, called: c.clock.Add(1)}
	w.commit, w.err = run(ctx, table)
	_, lost := errors.AsType[*conflict.Error](w.err)
	c.finish(w, lost && what != "append" || errors.Is(w.err, errLetGo))
	c.sawTable = c.sawTable || w.err == nil
	return w.err == nil
}

// finish notes a write that has ended. Excused says that its error needs no fault to explain it.
func (c *client) finish(w *write, excused bool) {
	if w.ended = c.clock.Add(1); errors.Is(w.err, errNoCommit) {
		w.err, w.changesNothing = nil, true
	}
	if w.unknownOutcome, _ = errors.AsType[*deltalog.UnknownOutcomeError](w.err); !excused && w.unknownOutcome == nil {
		c.expectFault(w.what, w.err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes = append(c.writes, w)
}

// expectFault accepts only the errors that the simulator causes.
func (c *client) expectFault(what string, err error) {
	for _, cause := range []error{errInjected, errKilled, context.Canceled} {
		// A store may quote a cause without wrapping it.
		if err == nil || strings.Contains(err.Error(), cause.Error()) {
			return
		}
	}
	if errors.Is(err, deltalog.ErrNoTable) && !c.sawTable || c.excuses != nil && c.excuses(err) {
		return
	}
	c.violate("%s failed for no fault of the store: %v", what, err)
}

// openDirectly reads a store of the finished run, past the scheduler.
func (w *world) openDirectly(store logstore.Store) *deltalog.Table {
	options := &deltalog.Options{Store: w.throughCatalog(store), CreateOnWrite: &w.definition, Logger: slog.New(slog.DiscardHandler)}
	return tt.Must(deltalog.Open(w.t.Context(), "", options))(w.t)
}

func scanAll(ctx context.Context, snapshot *deltalog.Snapshot) ([]string, error) {
	scanner, err := snapshot.Scan(ctx, &deltalog.ScanOptions{Columns: []string{"id", "part", "value"}})
	if err != nil {
		return nil, err
	}
	lines, err := tt.Drain(scanner)
	slices.Sort(lines)
	return lines, err
}

// claims returns the writes that were acknowledged as a version, or that did not
// know their outcome and are in it.
func (w *world) claims(version int64) (claims []*write) {
	var txnID string
	tt.Actions(w.t, w.bucket.archive, version)[0].CommitInfo.Lookup("txnId", &txnID)
	for _, write := range w.writes {
		acknowledged := write.err == nil && !write.commit.Skipped && !write.changesNothing && write.commit.Version == version
		landed := write.unknownOutcome != nil && write.unknownOutcome.TxnID == txnID
		if landed && write.unknownOutcome.Version != version {
			w.violate("%s was told to look at version %d, and is in %d", write.what, write.unknownOutcome.Version, version)
		}
		if acknowledged || landed {
			claims = append(claims, write)
		}
	}
	return claims
}

func (w *world) checkHistory() {
	model, timeline := rows{}, []porcupine.Operation{}
	for version := int64(0); ; version++ {
		if _, err := w.bucket.archive.Stat(w.t.Context(), logfile.CommitName(version)); err != nil {
			break
		}
		// A version that no write claims is maintenance, and must change no row.
		made := porcupine.Operation{Input: step{version: version, makes: true}, Return: math.MaxInt64}
		for _, write := range w.claims(version) {
			if err := write.effect(model, w.versions); err != nil {
				w.violate("version %d, %s: %v", version, write.what, err)
			}
			if made.Call = max(made.Call, write.called); write.err == nil {
				made.Return = min(made.Return, write.ended)
			}
		}
		w.versions, timeline = append(w.versions, maps.Clone(model)), append(timeline, made)
		w.checkVersion(w.bucket.archive, version)
	}
	if len(w.versions) > 0 {
		w.checkVersion(w.bucket.live, int64(len(w.versions)-1))
	}
	for _, write := range w.writes {
		if write.err == nil {
			w.checkAcknowledged(write)
		}
	}
	for _, read := range w.reads {
		if read.version >= int64(len(w.versions)) || read.version >= 0 && !slices.Equal(read.rows, w.versions[read.version].text()) {
			w.violate("a reader saw %q at version %d", read.rows, read.version)
		}
		if read.latest {
			timeline = append(timeline, porcupine.Operation{Input: step{version: read.version}, Call: read.called, Return: read.ended})
		}
	}
	if len(w.violations) == 0 && !porcupine.CheckOperations(versionRegister, timeline) {
		w.violate("the history is not linearizable")
	}
}

func (w *world) checkAcknowledged(write *write) {
	version := write.commit.Version
	if version >= int64(len(w.versions)) {
		w.violate("%s was acknowledged at version %d, which does not exist", write.what, version)
	} else if write.commit.Skipped && !slices.ContainsFunc(w.versions[:version+1], func(earlier rows) bool {
		return write.effect(maps.Clone(earlier), nil) != nil
	}) {
		w.violate("%s was skipped at version %d, though its rows had not landed", write.what, version)
	} else if write.changesNothing && version >= 0 {
		after := maps.Clone(w.versions[version])
		if err := write.effect(after, w.versions); err != nil || !maps.Equal(after, w.versions[version]) {
			w.violate("%s found nothing to do at version %d, and there was something", write.what, version)
		}
	}
}

// checkVersion loads a version cold, so by way of its checksum and checkpoint.
func (w *world) checkVersion(store logstore.Store, version int64) {
	ctx := w.t.Context()
	snapshot, err := w.openDirectly(store).AtVersion(ctx, version)
	if err != nil {
		w.violate("version %d cannot be loaded: %v", version, err)
		return
	}
	totals, totalsErr := snapshot.Totals(ctx)
	got, err := scanAll(ctx, snapshot)
	if want := w.versions[version].text(); err != nil || !slices.Equal(got, want) {
		w.violate("version %d holds %q (error: %v), and the model %q", version, got, err, want)
		return
	}
	for file, err := range snapshot.Files(ctx, deltalog.Expr{}) {
		tt.OK(w.t, err)
		totals.Files, totals.Bytes = totals.Files-1, totals.Bytes-file.Size
	}
	if totalsErr != nil || totals != (deltalog.Totals{}) {
		w.violate("the totals of version %d are off by %+v (error: %v)", version, totals, totalsErr)
	}
}

// step makes a version, or sees it as the latest.
type step struct {
	version int64
	makes   bool
}

var versionRegister = porcupine.Model{
	Init: func() any { return int64(-1) },
	Step: func(state, input, _ any) (bool, any) {
		latest, s := state.(int64), input.(step)
		return s.makes && s.version == latest+1 || !s.makes && s.version == latest, s.version
	},
}
