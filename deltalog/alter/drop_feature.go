package alter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// DropFeatureOptions adjusts DropFeature. Nil means the defaults.
type DropFeatureOptions struct {
	// UserMetadata is kept in the history entry of each commit.
	UserMetadata string
	// TruncateHistory allows deleting the log that checkpointProtection guards, which dropping
	// that feature needs. It is refused for any other.
	TruncateHistory bool
	// DryRun makes all checks and gives the counts, but changes nothing. The result has the version that was read.
	DryRun bool
}

// DropFeatureResult describes a feature that has been dropped.
type DropFeatureResult struct {
	// Version is the one that lowered the protocol, or else the one that was found.
	Version int64 `json:"version"`
	// Feature is the name as the protocol spells it.
	Feature string `json:"feature"`
	// Dropped is false if the table did not have the feature. After a dry run, it says what a real one would.
	Dropped bool `json:"dropped"`
	// Protocol is the one that the table is left with.
	Protocol actions.Protocol `json:"protocol"`
	// FilesRewritten and BytesRewritten measure the data files that were replaced.
	FilesRewritten int64 `json:"numRewrittenFiles"`
	BytesRewritten int64 `json:"numRewrittenBytes"`
	// RemovedDomains names the metadata domains that went with the feature.
	RemovedDomains []string `json:"removedDomains,omitempty"`
	// TruncatedBefore is the version before which the log was deleted, or 0.
	TruncatedBefore int64 `json:"truncatedBefore,omitempty"`
}

// barriers is how many checkpoints come before the commit that drops a feature for readers.
// A reader that cannot read one falls back on the one before, and must still not meet the feature.
const barriers = 3

var (
	errTraceIsBack    = errors.New("other writers keep using the feature")
	errAlreadyDropped = errors.New("another writer has dropped the feature")
)

// featureDrop is a feature on its way out of a table. Each step leaves a sound table, and
// finds in the table what there is to do, so that a run after a kill goes on from there.
type featureDrop struct {
	removal
	feature   features.Feature
	options   DropFeatureOptions
	committer *commit.Committer
	first     *state.Snapshot
	result    DropFeatureResult
	// isSwitchedOff says that the table has been seen with the removal's settings.
	isSwitchedOff bool
	footers       footerVerdicts
}

// DropFeature takes a table feature out of the protocol, so that engines that lack it
// can use the table. In several commits, it switches the feature off, rewrites the files
// that need it, and lowers the protocol. No row changes, and earlier versions stay.
// A feature for readers leaves checkpointProtection in its place, which binds only writers.
//
// Other writers may go on meanwhile. If one switches the feature on again, it fails with
// a *conflict.Error. After any failure the table is sound, and another call goes on from there.
func DropFeature(ctx context.Context, table *deltalog.Table, feature string, opts *DropFeatureOptions) (_ DropFeatureResult, err error) {
	defer errs.Recover(&err)
	d := &featureDrop{committer: (*engine.Table)(table).Committer()}
	if opts != nil {
		d.options = *opts
	}
	if d.first, err = d.committer.Log.Latest(ctx); err != nil {
		return DropFeatureResult{}, err
	}
	if err := d.committer.Log.RefuseIfManaged("dropping a feature takes changes to its history and files that are the catalog's to make"); err != nil {
		return DropFeatureResult{}, err
	}
	if err := d.choose(feature); err != nil {
		return DropFeatureResult{}, err
	}
	d.result = DropFeatureResult{Version: d.first.Version, Feature: d.feature.Name, Protocol: d.first.Protocol}
	switch err = d.validate(ctx, d.first, commit.Attempts{}); {
	case errors.Is(err, errAlreadyDropped):
		err = d.completeProtection(ctx)
	case err == nil && d.options.DryRun:
		err = d.preview(ctx)
	case err == nil:
		if err = d.run(ctx); err != nil {
			return DropFeatureResult{}, fmt.Errorf("dropping %s is not finished, so run it again: %w", d.feature.Name, err)
		}
	}
	if err != nil {
		return DropFeatureResult{}, fmt.Errorf("cannot drop %s: %w", d.feature.Name, err)
	}
	return d.result, nil
}

func (d *featureDrop) preview(ctx context.Context) error {
	files, err := d.tracedFiles(ctx, d.first)
	d.countRewritten(files)
	d.result.Dropped, d.result.Protocol, d.result.RemovedDomains = true, d.loweredProtocol(d.first), d.domainsIn(d.first)
	return err
}

func (d *featureDrop) run(ctx context.Context) (err error) {
	steps := []func(context.Context) error{d.switchOff, d.rewriteFiles, d.tidyLog, d.raiseBarriers, d.lowerProtocol}
	for range maxAttempts {
		for _, step := range steps {
			if err = step(ctx); err != nil {
				break
			}
		}
		if !errors.Is(err, errTraceIsBack) {
			break
		}
	}
	if err != nil && !errors.Is(err, errAlreadyDropped) {
		return err
	}
	return d.completeProtection(ctx)
}

// validate says whether the work may go on from a version.
func (d *featureDrop) validate(ctx context.Context, read *state.Snapshot, past commit.Attempts) error {
	if err := commit.SameTableAs(d.first)(ctx, read, past); err != nil {
		return err
	}
	if !read.Has(d.feature.Name) {
		d.result.Version, d.result.Protocol = read.Version, read.Protocol
		return errAlreadyDropped
	}
	if d.isSwitchedOff && !maps.Equal(d.settled(read.Properties), read.Properties) {
		return fmt.Errorf("another writer has switched the feature on again: %w", &conflict.Error{Kind: conflict.MetadataChanged, Winner: read.Version})
	}
	return d.checkObstacles(ctx, read)
}

// commit makes a version of what fill puts into a transaction, unless that names no operation.
func (d *featureDrop) commit(ctx context.Context, fill func(context.Context, *commit.Txn) error) (*state.Snapshot, error) {
	return commit.Operation[*state.Snapshot]{
		MaxAttempts: maxAttempts, Begin: beginInTurn(d.committer), Validate: d.validate,
		Attempt: func(ctx context.Context, tx *commit.Txn) (*state.Snapshot, error) {
			if err := fill(ctx, tx); err != nil || tx.Operation == "" {
				return tx.Read, err
			}
			tx.UserMetadata = d.options.UserMetadata
			done, err := tx.Commit(ctx)
			for _, domain := range tx.Domains {
				if err == nil && domain.Removed {
					d.result.RemovedDomains = append(d.result.RemovedDomains, domain.Domain)
				}
			}
			return done.Snapshot, err
		},
	}.Run(ctx)
}

// switchOff keeps writers from leaving new traces. Those under way conflict with it.
func (d *featureDrop) switchOff(ctx context.Context) error {
	_, err := d.commit(ctx, func(_ context.Context, tx *commit.Txn) (err error) {
		draft := tx.Table.Draft()
		if draft.Properties = d.settled(draft.Properties); maps.Equal(draft.Properties, tx.Read.Properties) {
			return nil
		}
		d.describe(tx, "DISABLE FEATURE")
		tx.Table, err = draft.Finish(tx.Read.Log.Env)
		return err
	})
	d.isSwitchedOff = err == nil
	return err
}

func (d *featureDrop) describe(tx *commit.Txn, operation string) {
	tx.Operation, tx.Parameters["featureName"] = operation, d.feature.Name
}

func (d *featureDrop) tidyLog(ctx context.Context) error {
	if d.tidy == nil {
		return nil
	}
	_, err := d.commit(ctx, d.tidyGuarded)
	return err
}

// tidyGuarded fills a transaction that can land only on a version whose data files have no trace.
func (d *featureDrop) tidyGuarded(ctx context.Context, tx *commit.Txn) error {
	if err := d.guard(ctx, tx); err != nil || d.tidy == nil {
		return err
	}
	return d.tidy(ctx, tx)
}

// raiseBarriers puts checkpoints between older readers and the commits that used the feature.
func (d *featureDrop) raiseBarriers(ctx context.Context) error {
	for i := 0; d.feature.Readers && i < barriers; i++ {
		barrier, err := d.commit(ctx, func(_ context.Context, tx *commit.Txn) error {
			d.describe(tx, "BARRIER CHECKPOINT")
			return nil
		})
		if err == nil {
			err = barrier.WriteCheckpoint(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *featureDrop) loweredProtocol(of *state.Snapshot) actions.Protocol {
	if d.feature.Readers {
		return features.Lower(features.Raise(of.Protocol, features.CheckpointProtection), d.feature.Name)
	}
	return features.Lower(of.Protocol, d.feature.Name)
}

func (d *featureDrop) lowerProtocol(ctx context.Context) error {
	lowered, err := d.commit(ctx, func(ctx context.Context, tx *commit.Txn) (err error) {
		if err := d.tidyGuarded(ctx, tx); err != nil {
			return err
		}
		if tx.Operation != "" {
			return errTraceIsBack
		}
		metadata := tx.Read.Metadata
		metadata.Configuration = tx.Read.Draft().Properties
		maps.DeleteFunc(metadata.Configuration, func(key, _ string) bool { return slices.Contains(d.lastProperties, key) })
		if tx.ProtectsHistory = d.feature.Readers; tx.ProtectsHistory {
			metadata.Configuration[property.ProtectedBefore] = strconv.FormatInt(tx.Read.Version+1, 10)
		}
		removeDomains(tx, d.domainsIn(tx.Read))
		d.describe(tx, "DROP FEATURE")
		tx.Parameters["truncateHistory"] = strconv.FormatBool(d.options.TruncateHistory)
		tx.Table, err = meta.New(d.loweredProtocol(tx.Read), metadata)
		return err
	})
	if err == nil {
		d.result.Version, d.result.Protocol, d.result.Dropped = lowered.Version, lowered.Protocol, true
	}
	return err
}

// completeProtection checkpoints the version that dropped a feature for readers, as older ones start from there.
func (d *featureDrop) completeProtection(ctx context.Context) error {
	if d.options.DryRun || !d.feature.Readers {
		return nil
	}
	latest, err := d.committer.Log.Latest(ctx)
	if err != nil {
		return err
	}
	if holds, err := latest.HoldsProtected(ctx); err != nil || !holds {
		return err
	}
	lowered, err := latest.Log.AtVersion(ctx, latest.ProtectedBefore())
	if err != nil {
		return err
	}
	if err := lowered.CheckWritable(); err != nil {
		return err
	}
	return lowered.WriteCheckpoint(ctx)
}
