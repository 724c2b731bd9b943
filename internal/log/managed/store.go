package managed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// Store is a table's files, with the log that its catalog vouches for. No commit
// can be written to it but through the catalog.
type Store struct {
	logstore.Store
	*knowledge
}

// New sends no request.
func New(files logstore.Store, catalog Catalog) logstore.Store {
	return wrap(files, newKnowledge(catalog))
}

func wrap(files logstore.Store, known *knowledge) logstore.Store {
	s := &Store{files, known}
	if rerooter, ok := files.(logstore.Rerooter); ok {
		return rerootable{s, rerooter}
	}
	return s
}

// rerootable reaches other places as they are, since the catalog speaks for this table alone.
type rerootable struct {
	*Store
	logstore.Rerooter
}

// Of returns the Store that a store is or wraps, or nil.
func Of(store logstore.Store) *Store {
	switch s := store.(type) {
	case *Store:
		return s
	case rerootable:
		return s.Store
	case interface{ Unwrap() logstore.Store }:
		return Of(s.Unwrap())
	}
	return nil
}

func (s *Store) Capabilities() logstore.Capabilities { return logstore.CapabilitiesOf(s.Store) }

func (s *Store) Restrict(limit func() fileperm.Limit) logstore.Store {
	return wrap(fileperm.Restrict(s.Store, limit), s.knowledge)
}

// staged returns the ratified commit that stands for a file of the log, if there is one.
func (s *Store) staged(ctx context.Context, name string) (_ Commit, found bool, _ error) {
	parsed := logfile.Parse(name)
	if parsed.Kind != logfile.Commit {
		return Commit{}, false, nil
	}
	state, err := s.covering(ctx, parsed.Version)
	if err == nil && parsed.Version > state.Latest {
		err = &fs.PathError{Op: "read", Path: s.URL() + "/" + name, Err: fs.ErrNotExist}
	}
	commit, found := state.commit(parsed.Version)
	return commit, found, err
}

// StoredAs returns the name under which a file is read, by what is known. It sends no request.
func (s *Store) StoredAs(name string) string {
	parsed := logfile.Parse(name)
	if commit, isStaged := s.known().commit(parsed.Version); isStaged && parsed.Kind == logfile.Commit {
		return commit.path()
	}
	return name
}

func (s *Store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	commit, isStaged, err := s.staged(ctx, name)
	if err != nil {
		return nil, err
	}
	if isStaged {
		// The file may have been published and cleaned up since the catalog listed it.
		if body, err := s.Store.Get(ctx, commit.path(), offset, length); !errors.Is(err, fs.ErrNotExist) {
			return body, err
		}
	}
	return s.Store.Get(ctx, name, offset, length)
}

func (s *Store) Stat(ctx context.Context, name string) (logstore.Object, error) {
	commit, isStaged, err := s.staged(ctx, name)
	switch {
	case err != nil:
		return logstore.Object{}, err
	case isStaged:
		return commit.inLog(), nil
	}
	return s.Store.Stat(ctx, name)
}

func (c Commit) inLog() logstore.Object {
	return logstore.Object{Name: logfile.CommitName(c.Version), Size: c.Size, ModTime: c.ModTime}
}

func (s *Store) List(ctx context.Context, opts logstore.ListOptions) iter.Seq2[logstore.Object, error] {
	if opts.Dir != logfile.Dir {
		return s.Store.List(ctx, opts)
	}
	return func(yield func(logstore.Object, error) bool) {
		if err := s.listLog(ctx, opts, func(object logstore.Object) bool { return yield(object, nil) }); err != nil {
			yield(logstore.Object{}, err)
		}
	}
}

// listLog asks the catalog first, so that a commit which that has forgotten is in the listing.
func (s *Store) listLog(ctx context.Context, opts logstore.ListOptions, yield func(logstore.Object) bool) error {
	state, err := s.refresh(ctx)
	if err != nil {
		return err
	}
	latest := logfile.CommitName(state.Latest)
	isWhole := state.Latest < 0 || len(state.Commits) > 0 || latest <= opts.After
	isAhead := false
	for object, err := range s.Store.List(ctx, opts) {
		if err != nil {
			return err
		}
		name := logfile.Parse(object.Name)
		isWhole = isWhole || name.Version >= state.Latest && (name.Kind == logfile.Commit || name.Kind == logfile.Checkpoint)
		isAhead = isAhead || name.Kind == logfile.Commit && name.Version == state.Latest+1 && state.Latest >= 0
		version, isTrace := logfile.TracedVersion(object.Name)
		_, isStaged := state.commit(version)
		if (isTrace || name.Kind == logfile.Commit) && version > state.Latest || name.Kind == logfile.Commit && isStaged {
			continue
		}
		if !yield(object) {
			return nil
		}
	}
	if !isWhole {
		return errs.New(errs.ErrCorrupt, "the catalog has version %d for published, and %s is missing", state.Latest, latest)
	}
	if isAhead {
		if err := s.checkNotBehind(ctx, state.Latest+1); err != nil {
			return err
		}
	}
	for _, commit := range state.Commits {
		if object := commit.inLog(); object.Name > opts.After && !yield(object) {
			break
		}
	}
	return nil
}

// admit keeps commits out of the log, and lets a checkpoint or the like in only after its commit.
func (s *Store) admit(ctx context.Context, name string) error {
	if logfile.Parse(name).Kind == logfile.Commit {
		return errs.Rejected(fmt.Errorf("%s cannot be written: the commits of a catalog-managed table go through its catalog", path.Base(name)))
	}
	if version, isTrace := logfile.TracedVersion(name); isTrace {
		if err := s.Publish(ctx, version); err != nil {
			return errs.Rejected(err)
		}
	}
	return nil
}

func (s *Store) Create(ctx context.Context, name string, data []byte) error {
	if err := s.admit(ctx, name); err != nil {
		return err
	}
	return s.Store.Create(ctx, name, data)
}

func (s *Store) Put(ctx context.Context, name string, r io.Reader) error {
	if err := s.admit(ctx, name); err != nil {
		return err
	}
	return s.Store.Put(ctx, name, r)
}

// Delete takes no staged commit that the catalog still names.
func (s *Store) Delete(ctx context.Context, names ...string) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, StagedDir+"/") }) {
		state, err := s.refresh(ctx)
		if err == nil {
			err = s.Publish(ctx, state.Latest)
		}
		if err != nil {
			return err
		}
	}
	return s.Store.Delete(ctx, names...)
}
