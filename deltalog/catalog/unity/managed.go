package unity

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

// A server says what it demands only to whoever creates a table. These are what its specification lists.
var (
	demandedFeatures   = []string{features.CatalogManaged, features.DeletionVectors, features.InCommitTimestamp, features.V2Checkpoint, features.VacuumProtocolCheck}
	demandedProperties = map[string]string{
		property.CheckpointPolicy: "v2", property.DeletionVectors: "true", property.InCommitTimestamps: "true",
		property.StatsAsJSON: "true", property.StatsAsStruct: "true",
	}
)

var maintenance = map[string]managed.Maintenance{
	"DATA_REORGANIZATION": managed.Reorganization, "DATA_CLEANUP": managed.DataCleanup, "METADATA_CLEANUP": managed.LogCleanup,
}

type stagedCommit struct {
	Version    int64  `json:"version"`
	Millis     int64  `json:"timestamp"`
	Name       string `json:"file-name"`
	Size       int64  `json:"file-size"`
	FileMillis int64  `json:"file-modification-timestamp"`
}

// managedTable is the catalog's part in a catalog-managed table that exists.
type managedTable struct {
	table
	id       string
	required map[string]string

	mu sync.Mutex
	// last is the record of the latest version that has been seen.
	last *record
	// sent holds the updates of the proposals for that version and the next, so that a repeat is the same request.
	sent map[int64]map[string][]object
}

func newManagedTable(t table, id string, required map[string]string) *managedTable {
	return &managedTable{table: t, id: id, required: required, sent: map[int64]map[string][]object{}}
}

func existingTable(t table, found *record) *managedTable {
	required := map[string]string{property.UnityTableID: found.Metadata.ID}
	for key, value := range demandedProperties {
		if strings.EqualFold(found.Metadata.Properties[key], value) {
			required[key] = value
		}
	}
	for _, feature := range demandedFeatures {
		if found.has(feature) {
			required[property.FeaturePrefix+feature] = "supported"
		}
	}
	m := newManagedTable(t, found.Metadata.ID, required)
	m.last = found
	return m
}

func (m *managedTable) Required() map[string]string { return maps.Clone(m.required) }

func (m *managedTable) Load(ctx context.Context) (managed.State, error) {
	found, err := m.load(ctx)
	if rest.Answer(err).Type == "UnsupportedTableFormatException" {
		return managed.State{}, m.replaced()
	} else if err != nil {
		return managed.State{}, m.explain(err)
	}
	return m.learn(found)
}

func (m *managedTable) learn(found *record) (managed.State, error) {
	switch {
	case !strings.EqualFold(found.Metadata.ID, m.id):
		return managed.State{}, m.replaced()
	case found.Latest == nil || *found.Latest < 0:
		return managed.State{}, fmt.Errorf("the reply of %s about %s lacks its latest version", service, m.table)
	}
	m.mu.Lock()
	if m.last == nil || *found.Latest >= *m.last.Latest {
		m.last = found
		maps.DeleteFunc(m.sent, func(version int64, _ map[string][]object) bool { return version < *found.Latest })
	}
	m.mu.Unlock()

	state := managed.State{Latest: *found.Latest}
	for _, c := range found.Commits {
		state.Commits = append(state.Commits, managed.Commit{Version: c.Version, Name: c.Name, Size: c.Size, ModTime: time.UnixMilli(c.FileMillis)})
	}
	for _, name := range found.Allowed {
		if work, isKnown := maintenance[name]; isKnown {
			state.Allowed = append(state.Allowed, work)
		}
	}
	return state, nil
}

func (m *managedTable) Ratify(ctx context.Context, staged managed.Proposal) (managed.State, error) {
	updates, err := m.updatesFor(staged)
	if err != nil {
		return managed.State{}, errs.Mark(errs.ErrRejected, err)
	}
	found, err := m.forRecord(ctx, m.request(updates))
	if err == nil {
		return m.learn(found)
	}
	err = m.needing(err, "SELECT and MODIFY", m.String())
	// A refusal is about the last attempt, and an earlier one may still be on its way.
	if rest.Answer(err).MayHaveLanded {
		return managed.State{}, err
	}
	return managed.State{}, m.explain(err)
}

func (m *managedTable) updatesFor(staged managed.Proposal) ([]object, error) {
	p, err := parseProposal(staged)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if updates := m.sent[p.Version][p.Name]; updates != nil {
		return updates, nil
	}
	if err := p.checkNoUniForm(m.last.Metadata.Properties); err != nil {
		return nil, err
	}
	if m.sent[p.Version] == nil {
		m.sent[p.Version] = map[string][]object{}
	}
	m.sent[p.Version][p.Name] = p.updates(m.last)
	return m.sent[p.Version][p.Name], nil
}

func (m *managedTable) Published(ctx context.Context, version int64) error {
	err := m.api.Do(ctx, m.request([]object{{"action": "set-latest-backfilled-version", "latest-published-version": version}}))
	return m.explain(m.needing(err, "SELECT and MODIFY", m.String()))
}

// request can be repeated, as the server knows a commit by its file's name.
func (m *managedTable) request(updates []object) rest.Request {
	return rest.Request{
		Method: http.MethodPost, Path: m.path(), Body: object{"requirements": []object{assertID(m.id)}, "updates": updates}, Repeatable: true,
		// Waiting clears no backlog, and we can read a commit that the server cannot.
		Final: func(answer *rest.Error) bool {
			return answer.Type == "ResourceExhaustedException" || answer.Type == "CommitStateUnknownException"
		},
	}
}

// explain leaves the *rest.Error in the chain, as that knows whether an attempt may have landed.
func (m *managedTable) explain(err error) error {
	switch answer := rest.Answer(err); answer.Type {
	case "CommitVersionConflictException":
		return errs.Mark(managed.ErrTaken, err)
	case "ResourceExhaustedException":
		return errs.Mark(managed.ErrBacklog, err)
	case "UpdateRequirementConflictException":
		return fmt.Errorf("%w: %w", m.replaced(), err)
	case "NoSuchTableException", "NoSuchSchemaException", "NoSuchCatalogException":
		// The engine would take ErrNoTable for an empty log, in which to start again.
		return errs.Mark(errs.ErrReplaced, fmt.Errorf("%s has been dropped or renamed: %w", m.table, err))
	}
	return err
}

func (m *managedTable) replaced() error {
	return errs.New(errs.ErrReplaced, "%s no longer stands for the one with the id %s", m.table, m.id)
}
