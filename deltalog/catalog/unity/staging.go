package unity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// staging is the reply to a request for a new table's place.
type staging struct {
	vending
	ID       string `json:"table-id"`
	Location string `json:"location"`
	Protocol struct {
		ReaderFeatures []string `json:"reader-features"`
		WriterFeatures []string `json:"writer-features"`
	} `json:"required-protocol"`
	// Properties has nil for a value that the engine is to choose.
	Properties map[string]*string `json:"required-properties"`
}

func (s staging) required() map[string]string {
	required := map[string]string{}
	for key, value := range s.Properties {
		if value != nil && !property.IsMaintained(key) {
			required[key] = *value
		}
	}
	for _, feature := range slices.Concat(s.Protocol.ReaderFeatures, s.Protocol.WriterFeatures) {
		required[property.FeaturePrefix+feature] = "supported"
	}
	return required
}

// newName is in lower case, as Databricks would make it, so that the server sees a race between two spellings.
func (c *client) newName(ctx context.Context, name catalog.Name) (table, error) {
	return c.inSchema(ctx, catalog.Name{Schema: name.Schema, Table: strings.ToLower(name.Table)})
}

func (c *client) Place(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	t, err := c.newName(ctx, name)
	if err != nil {
		return catalog.Entry{}, err
	}
	if stages, err := c.offers(ctx, stageEndpoint); err != nil {
		return catalog.Entry{}, err
	} else if !stages {
		return catalog.Entry{}, errs.New(errs.ErrUnsupported, "this server of %s lacks the Delta API, through which managed tables are made: "+
			"create the table by a path, and name it with deltactl catalog register (catalog.Register in Go)", service)
	}
	var reply staging
	err = c.api.Do(ctx, rest.Request{Method: http.MethodPost, Path: t.schemaPath("staging-tables"), Body: object{"name": t.Table}, Reply: &reply, Repeatable: true})
	switch {
	case rest.Answer(err).Status == http.StatusConflict:
		return catalog.Entry{}, errs.Mark(errs.ErrTableExists, err)
	case err != nil:
		return catalog.Entry{}, t.needingToCreate(err)
	case reply.ID == "":
		return catalog.Entry{}, fmt.Errorf("the reply of %s about %s lacks the table's id", service, t)
	}
	s := &stagedTable{managedTable: newManagedTable(t, reply.ID, reply.required()), location: reply.Location, creating: parallel.NewLock()}
	var source *vended.Source
	if first := reply.credentials(); len(first) > 0 {
		source = vended.NewSource(s.credentials, first, true)
	}
	if s.files, err = open(ctx, locationFrom(reply.Location), source); err != nil {
		return catalog.Entry{}, err
	}
	return catalog.Entry{Location: locationFrom(reply.Location), Managed: true, Store: managed.New(s.files, s)}, nil
}

// stagedTable is a managed table from before its version 0. Nobody else knows its place.
type stagedTable struct {
	*managedTable
	// location is as the server spelt it, which knows the table by that.
	location string
	files    logstore.Store

	// mayExist holds from the first request to create the table, and exists once it is known to.
	mayExist, exists atomic.Bool

	creating parallel.Lock
	// first is the version 0 that has landed, or may yet. No other is written while it is set.
	first *proposal
	// nameTaken is final, as the files of the commit that got it may have been deleted.
	nameTaken error
}

func (s *stagedTable) credentials(ctx context.Context, write bool) ([]vended.Credential, error) {
	if !s.exists.Load() {
		var reply vending
		err := s.api.Do(ctx, rest.Request{Method: http.MethodGet, Path: rest.Path("delta", "v1", "staging-tables", s.id, "credentials"), Reply: &reply})
		if !s.mayExist.Load() || err == nil {
			return reply.credentials(), rest.Needing(err, "the principal that began to create %s", s.table)
		}
	}
	return s.vend(ctx, s.location, write)
}

func (s *stagedTable) Load(ctx context.Context) (managed.State, error) {
	if s.exists.Load() {
		return s.managedTable.Load(ctx)
	} else if !s.mayExist.Load() {
		return managed.State{Latest: -1}, nil
	}
	state, err := s.managedTable.Load(ctx)
	if errors.Is(err, errs.ErrReplaced) {
		return managed.State{Latest: -1}, nil
	} else if err == nil {
		s.exists.Store(true)
	}
	return state, err
}

func (s *stagedTable) Ratify(ctx context.Context, staged managed.Proposal) (managed.State, error) {
	if staged.Version > 0 {
		return s.managedTable.Ratify(ctx, staged)
	}
	p, err := parseProposal(staged)
	if err == nil {
		err = p.checkNoUniForm(nil)
	}
	if err == nil {
		err = s.creating.Acquire(ctx)
	}
	if err != nil {
		return managed.State{}, errs.Mark(errs.ErrRejected, err)
	}
	defer s.creating.Release()
	switch {
	case s.nameTaken != nil:
		return managed.State{}, s.nameTaken
	case s.first == nil:
		s.first = p
		state, err := s.create(ctx)
		if errors.Is(err, errs.ErrRejected) {
			s.first = nil
		}
		return state, err
	case bytes.Equal(s.first.Data, p.Data):
		return s.create(ctx)
	}
	// The only way to learn the earlier one's outcome for good is to bring it about.
	if _, err := s.create(ctx); err != nil {
		return managed.State{}, errs.Mark(errs.ErrRejected, fmt.Errorf("an earlier attempt to create %s is not settled: %w", s.table, err))
	}
	return managed.State{}, managed.ErrTaken
}

// create writes s.first into the log, and has the catalog give it its name.
func (s *stagedTable) create(ctx context.Context) (managed.State, error) {
	if s.exists.Load() {
		state, err := s.Load(ctx)
		if err != nil {
			// The chain is cut, as a read that is refused must not pass for a commit that is.
			return state, errors.New(err.Error())
		}
		return state, nil
	}
	if err := s.files.Put(ctx, logfile.CommitName(0), bytes.NewReader(s.first.Data)); err != nil {
		if logstore.CapabilitiesOf(s.files).FailuresAreFinal {
			err = errs.Mark(errs.ErrRejected, err)
		}
		return managed.State{}, err
	}
	request := creation(s.Table, "MANAGED", s.location, *s.first.protocol, *s.first.metadata, s.first.millis)
	if len(s.first.domains) > 0 {
		request["domain-metadata"] = s.first.domains
	}
	s.mayExist.Store(true)
	found, err := s.forRecord(ctx, rest.Request{Method: http.MethodPost, Path: s.schemaPath("tables"), Body: request, Repeatable: true})
	if err != nil {
		return s.settle(ctx, s.needingToCreate(err))
	}
	if _, err := s.learn(found); err != nil {
		return managed.State{}, err
	}
	// The open-source server can give one name to two tables that are created at once, and then finds neither.
	state, err := s.managedTable.Load(ctx)
	if err != nil {
		return state, fmt.Errorf("%s has taken %s, and does not find it by that name: %s", service, s.table, err.Error())
	}
	s.exists.Store(true)
	return state, nil
}

// settle looks whose the name is, since the server refuses a repeat of a request that has succeeded.
func (s *stagedTable) settle(ctx context.Context, failure error) (managed.State, error) {
	answer := rest.Answer(failure)
	if answer.Status == 0 && !answer.MayHaveLanded {
		return managed.State{}, failure
	}
	state, err := s.managedTable.Load(ctx)
	switch {
	case err == nil:
		s.exists.Store(true)
		return state, nil
	case errors.Is(err, errs.ErrReplaced) && !isMissing(err), answer.Type == "AlreadyExistsException" && !answer.MayHaveLanded:
		s.nameTaken = errs.Mark(errs.ErrRejected, errs.New(errs.ErrTableExists, "another table has taken the name %s", s.table))
		return managed.State{}, s.nameTaken
	}
	return managed.State{}, failure
}
