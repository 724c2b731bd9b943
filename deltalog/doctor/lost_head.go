package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// mostVersionsFilled bounds the empty commits that a stray file can cause.
const mostVersionsFilled = 1000

// checkHead looks for lost commits at the end of the log, and reports whether there is a table to go on with.
func (e *exam) checkHead(ctx context.Context) (bool, error) {
	_, err := e.log.Latest(ctx)
	e.log.Forget() // it may rest on a file that is about to be repaired
	lost, isLost := errors.AsType[*state.LostHeadError](err)
	if !isLost {
		return true, nil // the other checks meet any other error again
	}
	finding := Finding{
		Damage: true, Problem: lost.Problem(), Command: repair, Repaired: e.Repair,
		Advice: fromBackup + "; a repair gives up what those commits did",
	}
	if e.Version = lost.Latest; e.Repair {
		outcome, err := e.giveUp(ctx, lost)
		if err != nil {
			return false, err
		}
		finding.Problem += "; " + outcome
	}
	e.Findings = append(e.Findings, finding)
	return e.Repair && lost.Latest >= 0, nil
}

// giveUp makes the last commit that is left the head again, and says what became of the rest.
func (e *exam) giveUp(ctx context.Context, lost *state.LostHeadError) (string, error) {
	if lost.Latest < 0 {
		return "no commit is left, so this is no table now; its data files stay, and may hold rows that were deleted or replaced", e.log.Store.Delete(ctx, lost.Traces...)
	}
	last, err := e.log.AtVersion(ctx, lost.Latest)
	if err == nil {
		err = last.CheckWritable()
	}
	if err != nil {
		return "", err
	}
	outcome := fmt.Sprintf("the table is as it was at version %d", lost.Latest)
	unlogged, err := e.unloggedFiles(ctx, last)
	if err == nil && len(unlogged) > 0 {
		record := pin.Pin{Name: fmt.Sprintf("lost-version-%d", lost.Latest+1), CreatedAt: e.log.Env.Now().UnixMilli()}
		outcome += fmt.Sprintf(", and the pin %s keeps the %d files that may hold the lost rows", record.Name, len(unlogged))
		err = pin.Write(ctx, e.log.Store, record, unlogged)
	}
	if err == nil {
		err = e.log.Store.Delete(ctx, lost.Traces...)
	}
	// Whoever has read a lost version must not find other changes under its number.
	for filled := min(lost.Lost, lost.Latest+mostVersionsFilled); err == nil && last.Version < filled; {
		last, err = e.commitNothing(ctx)
	}
	return outcome, err
}

func (e *exam) commitNothing(ctx context.Context) (*state.Snapshot, error) {
	tx, err := (*engine.Table)(e.table).Committer().BeginLatest(ctx, false)
	if err != nil {
		return nil, err
	}
	tx.Operation, tx.Parameters["reason"] = "FSCK", "the commit of this version was lost"
	done, err := tx.Commit(ctx)
	return done.Snapshot, err
}

// unloggedFiles returns the paths of the data files that a version knows nothing of.
func (e *exam) unloggedFiles(ctx context.Context, last *state.Snapshot) (paths []string, _ error) {
	known := map[string]bool{}
	if err := last.EachKnownFile(ctx, func(path string, _ *actions.Remove) { known[e.log.Paths.Identity(path)] = true }); err != nil {
		return nil, err
	}
	for object, err := range e.log.Store.List(ctx, logstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		if !known[object.Name] && datafile.NamedByAWriter(object.Name) && !datafile.IsHidden(object.Name, false) {
			paths = append(paths, storeio.EncodePath(object.Name))
		}
	}
	return paths, nil
}
