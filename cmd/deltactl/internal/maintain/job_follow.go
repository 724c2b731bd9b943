package maintain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/internal/catalog/entrynote"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/table/property"
)

// These jobs bring up to date what follows a table: its indexes, its Iceberg view and its replica.

func (e *exam) needsIndexing(ctx context.Context) (*need, error) {
	if !keyindex.Any(e.latest) {
		return nil, nil
	}
	survey, err := keyindex.TakeSurvey(ctx, e.latest.Log, false)
	if err != nil {
		return nil, err
	}
	var files int64
	behind := slices.DeleteFunc(survey.Indexes, func(c *keyindex.Coverage) bool { return c.Unusable != nil || len(c.Uncovered) == 0 })
	for _, coverage := range behind {
		files += int64(len(coverage.Uncovered))
	}
	e.wakeAt(e.now.Add(recheck))
	if e.record.Lag.IndexFiles = &files; files == 0 || !e.asked.Bool(property.PolicyIndex) {
		return nil, nil
	}
	return &need{reason: output.Count(files, "file") + " not indexed", gain: files, run: func(ctx context.Context) (string, error) {
		for _, coverage := range behind {
			if err := coverage.Complete(ctx, e.latest.Log, false, nil); err != nil {
				return "", err
			}
		}
		return "indexed " + output.Count(files, "file"), nil
	}}, nil
}

func (e *exam) needsIceberg(ctx context.Context) (*need, error) {
	if !e.latest.SharedWithIceberg() {
		return nil, nil
	}
	views := view.All()
	metadata := views[slices.IndexFunc(views, func(v view.View) bool { return v.Dir() == view.IcebergDir })]
	shown, err := metadata.(view.Versioned).Shown(ctx, e.latest.Log.Store)
	if err != nil {
		return nil, err
	}
	behind := max(e.latest.Version-shown, 0)
	e.wakeAt(e.now.Add(recheck))
	if e.record.Lag.IcebergVersions = &behind; !e.asked.Bool(property.PolicyIceberg) {
		return nil, nil
	}
	reason := "the metadata is " + output.Count(behind, "version") + " behind"
	if behind == 0 {
		if done, isDone := e.record.Done[icebergJob]; isDone && done.Version == e.latest.Version {
			return nil, nil
		}
		// Whoever wrote the metadata may not have known the catalogs.
		if notes, err := entrynote.List(ctx, e.latest.Log.Store); err != nil || len(notes) == 0 {
			return nil, err
		}
		reason = "its entries in catalogs may be behind"
	}
	return &need{reason: reason, gain: max(behind, 1), run: func(ctx context.Context) (string, error) {
		synced, err := iceberg.SyncThrough(ctx, e.snapshot())
		if err == nil && e.options.UpdateEntries != nil {
			err = e.options.UpdateEntries(ctx, e.latest)
		}
		return fmt.Sprintf("synced version %d", synced.Version), err
	}}, nil
}

// needsReplication takes only a name from the table, which the config file turns into a location.
func (e *exam) needsReplication(context.Context) (*need, error) {
	name := e.asked.Text(property.PolicyReplicateTo)
	if name == "" {
		return nil, nil
	}
	root := e.options.Replicas[name]
	if root == "" {
		return nil, fmt.Errorf("%s is %.60q, which is no name in the section [replicas] of the config file", property.PolicyReplicateTo, name)
	}
	location := root + "/" + strings.ReplaceAll(e.name, ".", "/")
	setting, behind := digest(location), e.latest.Version+1
	reason := e.timeFor(replicateJob, setting, recheck)
	if done := e.record.Done[replicateJob]; done.Setting == setting {
		if behind = max(e.latest.Version-done.Version, 0); behind > 0 {
			reason = fmt.Sprintf("%s is %s behind", name, output.Count(behind, "version"))
		}
	}
	if e.record.Lag.ReplicaVersions = &behind; reason == "" {
		return nil, nil
	}
	return &need{reason: reason, gain: max(behind, 1), setting: setting, run: func(ctx context.Context) (string, error) {
		store, err := e.options.OpenReplica(ctx, location)
		if err != nil {
			return "", err
		}
		copied := &deltalog.Options{Store: store, Logger: e.options.Logger, Background: onlyByPolicy}
		done, err := alter.Clone(ctx, e.snapshot(), location, &alter.CloneOptions{Deep: true, Unmaintained: true, Table: copied})
		return fmt.Sprintf("%s has version %d, with %s copied", name, done.SourceVersion, output.Count(done.FilesCopied, "file")), err
	}}, nil
}
