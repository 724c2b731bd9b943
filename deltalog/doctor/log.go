package doctor

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

var repair = []string{"doctor", "--repair"}

// replayed is a version with a digest of its files that does not depend on their order.
type replayed struct {
	*state.Snapshot
	totals state.Totals
	digest uint64
}

var digestSeed = maphash.MakeSeed()

func (e *exam) replay(ctx context.Context, inventory *state.Inventory, version int64, from *state.CheckpointRef) (*replayed, error) {
	snapshot, err := inventory.Replay(ctx, version, from)
	if err != nil {
		return nil, err
	}
	r := &replayed{Snapshot: snapshot}
	for batch, err := range snapshot.Batches(ctx, state.Query{Query: checkpointio.Query{Want: checkpointio.All}, Passing: true}) {
		if err != nil {
			return nil, err
		}
		for i := range batch.Len() {
			r.totals.Files, r.totals.Bytes = r.totals.Files+1, r.totals.Bytes+batch.Size(i)
			r.digest += maphash.String(digestSeed, e.describe(batch.Add(i)))
		}
	}
	return r, nil
}

// describe spells what decides how a file reads.
func (e *exam) describe(file *actions.Add) string {
	firstRow := int64(-1)
	if file.BaseRowID != nil {
		firstRow = *file.BaseRowID
	}
	maps.DeleteFunc(file.PartitionValues, func(_, value string) bool { return value == "" })
	return fmt.Sprintln(e.log.Paths.Identity(file.Path), file.DeletionVector.ID(), file.Size, file.PartitionValues, firstRow)
}

// bestReplay rebuilds a version from as far back as the log allows, and so with
// the least trust in checkpoints. It tries none from the given version on.
func (e *exam) bestReplay(ctx context.Context, inventory *state.Inventory, version, untrusted int64) (*replayed, error) {
	r, err := e.replay(ctx, inventory, version, nil)
	for _, from := range slices.Backward(inventory.Checkpoints) {
		if isDamage(err) && from.Version <= version && from.Version < untrusted {
			r, err = e.replay(ctx, inventory, version, &from)
		}
	}
	return r, err
}

// checkLog returns the latest version, or nil if that cannot be rebuilt.
func (e *exam) checkLog(ctx context.Context) (*state.Snapshot, error) {
	inventory, err := e.log.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	e.Version, e.LogTail, e.OldestVersion = inventory.Latest, inventory.Latest+1, inventory.Latest
	e.checkContinuity(inventory)
	for i, ref := range inventory.Checkpoints {
		if i == 0 {
			e.LogTail = inventory.Latest - ref.Version
		}
		// A bad checkpoint may have its fault from the one before.
		if sound, err := e.checkCheckpoint(ctx, inventory, ref); err != nil {
			return nil, err
		} else if sound && !e.Deep {
			break
		}
	}
	if e.Repair {
		if inventory, err = e.log.Inventory(ctx); err != nil {
			return nil, err
		}
	}
	latest, err := e.bestReplay(ctx, inventory, inventory.Latest, inventory.Latest+1)
	if isDamage(err) {
		e.Findings = append(e.Findings, Finding{Damage: true, Problem: err.Error(), Advice: fromBackup})
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return latest.Snapshot, e.checkChecksum(ctx, inventory, latest)
}

func (e *exam) checkContinuity(inventory *state.Inventory) {
	unbrokenFrom := inventory.Latest + 1
	if len(inventory.Commits) > 0 {
		unbrokenFrom = inventory.Commits[0]
	}
	for i := 1; i < len(inventory.Commits); i++ {
		if missing := inventory.Commits[i-1] + 1; inventory.Commits[i] != missing {
			unbrokenFrom = inventory.Commits[i]
			e.Findings = append(e.Findings, Finding{
				Damage: true, Advice: fromBackup,
				Problem: fmt.Sprintf("the log lacks the commits of versions %d to %d, from %s on", missing, unbrokenFrom-1, logfile.CommitName(missing)),
			})
		}
	}
	for _, ref := range inventory.Checkpoints {
		if ref.Version >= unbrokenFrom-1 {
			e.OldestVersion = ref.Version
		}
	}
	if unbrokenFrom == 0 {
		e.OldestVersion = 0
	}
}

func (e *exam) checkCheckpoint(ctx context.Context, inventory *state.Inventory, ref state.CheckpointRef) (sound bool, err error) {
	stored, storedErr := e.replay(ctx, inventory, ref.Version, &ref)
	right, rightErr := e.bestReplay(ctx, inventory, ref.Version, ref.Version)
	for _, err := range []error{storedErr, rightErr} {
		if err != nil && !isDamage(err) {
			return false, err
		}
	}
	finding := Finding{Damage: true, Command: repair}
	switch {
	case storedErr != nil:
		finding.Problem = storedErr.Error()
	case rightErr != nil && !state.IsGap(rightErr) && !state.IsShortcut(rightErr):
		e.OldestVersion = max(e.OldestVersion, ref.Version)
		e.Findings = append(e.Findings, Finding{Damage: true, Problem: rightErr.Error(), Advice: fromBackup})
		return true, nil
	case rightErr != nil || stored.digest == right.digest && stored.SameSummary(right.Snapshot):
		return true, nil
	default:
		finding.Problem = fmt.Sprintf("%s differs from a replay of the commits: it has %d files, and they have %d",
			ref.Names[0], stored.totals.Files, right.totals.Files)
	}
	if rightErr != nil || e.isProtected(ctx, inventory, ref) {
		finding.Command, finding.Advice = nil, fromBackup
	} else if !e.provesRight(ctx, right, stored) {
		finding.Command, finding.Advice = nil, cutCommit
	} else if e.Repair {
		if err := right.CheckWritable(); err != nil {
			return false, err
		}
		if err := right.WriteCheckpoint(ctx); err != nil {
			return false, err
		}
		others := slices.DeleteFunc(slices.Clone(ref.Names), func(name string) bool { return name == logfile.CheckpointName(ref.Version) })
		if err := e.log.Store.Delete(ctx, others...); err != nil {
			return false, err
		}
		finding.Repaired = true
	}
	e.Findings = append(e.Findings, finding)
	return false, nil
}

// isProtected reports whether a checkpoint may not be written anew. Only the latest version can tell.
func (e *exam) isProtected(ctx context.Context, inventory *state.Inventory, ref state.CheckpointRef) bool {
	latest, err := e.bestReplay(ctx, inventory, inventory.Latest, inventory.Latest+1)
	return err == nil && ref.Version < latest.ProtectedBefore()
}

const cutCommit = "a commit may have lost lines, so nothing is rebuilt from the commits; compare them with a backup"

// provesRight reports whether a replay may replace a checkpoint, which is nil if
// it cannot be read. A commit that has lost whole lines still parses.
func (e *exam) provesRight(ctx context.Context, right, stored *replayed) bool {
	if sum := e.log.ReadChecksum(ctx, right.Version); sum != nil {
		return sum.Agrees(right.Snapshot, right.totals)
	}
	return stored == nil || right.totals.Files > stored.totals.Files
}

// checkChecksum checks the newest, which is the one that readers use.
func (e *exam) checkChecksum(ctx context.Context, inventory *state.Inventory, latest *replayed) (err error) {
	if len(inventory.Checksums) == 0 {
		return nil
	}
	version, right := slices.Max(inventory.Checksums), latest
	name := logfile.ChecksumName(version)
	if version > latest.Version {
		return nil // it was committed during the check
	}
	if version < latest.Version {
		if right, err = e.bestReplay(ctx, inventory, version, version+1); isDamage(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	// An outage must not pass for a file that cannot be read.
	if _, err := logstore.ReadAll(ctx, e.log.Store, name); err != nil {
		return err
	}
	switch sum := e.log.ReadChecksum(ctx, version); {
	case sum == nil:
	case sum.Agrees(right.Snapshot, right.totals):
		return nil
	case sum.NumFiles != nil && *sum.NumFiles > right.totals.Files:
		problem := fmt.Sprintf("%s counts %d files, and a replay of the log %d", name, *sum.NumFiles, right.totals.Files)
		e.Findings = append(e.Findings, Finding{Damage: true, Problem: problem, Advice: cutCommit})
		return nil
	}
	e.Findings = append(e.Findings, Finding{Damage: true, Problem: name + " cannot be read, or differs from a replay of the log", Command: repair, Repaired: e.Repair})
	if !e.Repair {
		return nil
	}
	if err := e.log.Store.Delete(ctx, name); err != nil {
		return err
	}
	if _, err := right.Totals(ctx); err != nil {
		return err
	}
	return right.WriteChecksum(ctx)
}
