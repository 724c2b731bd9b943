// Package managed is the coordinator of a catalog-managed table. A writer stages its commit
// in a file, the catalog ratifies at most one such file for each version, and anyone
// then publishes it, by copying it into the log.
//
// Its Store shows the log as if every ratified commit had been published, and no other.
package managed

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delta/delta/internal/log/logfile"
)

// StagedDir holds the staged commits, whether ratified or not.
const StagedDir = logfile.Dir + "/_staged_commits"

// RemovedProperties is the field of a commitInfo that lists the properties which its commit
// removes. A catalog has properties of its own, so it must be told which of the others to drop.
const RemovedProperties = "removedProperties"

// ChangesDescription is the field of a commitInfo that is true if its commit does. The
// catalog may have a comment of its own, which no other change of the metadata should wipe.
const ChangesDescription = "changesDescription"

// Catalog is a catalog's part in one table, which it knows by its id. It is safe for concurrent use.
type Catalog interface {
	// Load returns a state that has every commit which was ratified before the call.
	// If the name no longer stands for this table, it fails with ErrReplaced: ErrNoTable would pass for an empty log.
	Load(ctx context.Context) (State, error)

	// Ratify asks for a staged commit to become its version; that of version 0 creates the table.
	// Nil means that it has, through this call or an earlier one with the same proposal.
	// After ErrTaken, ErrBacklog or logstore.ErrRejected, this call has had no effect and
	// never will. After any other error it may have, or may yet.
	Ratify(ctx context.Context, proposal Proposal) (State, error)

	// Published lets the catalog forget the commits up to a version, which are all in the log.
	Published(ctx context.Context, version int64) error

	// Required returns the properties that the table must have, with a
	// delta.feature.NAME for each feature. It sends no request.
	Required() map[string]string
}

var (
	// ErrTaken means that the version does not follow the catalog's latest.
	ErrTaken = errors.New("the catalog has another commit for that version")
	// ErrBacklog means that the catalog takes no commit until earlier ones have been published.
	ErrBacklog = errors.New("the catalog holds too many unpublished commits")
)

// Proposal is a commit that has been staged.
type Proposal struct {
	Version int64
	// Name is that of the file within StagedDir. The same Data always has the same.
	Name string
	Data []byte
}

// State is what a catalog says of a table at one moment.
type State struct {
	// Latest is the last ratified version, or -1 for a table that is yet to be created.
	Latest int64
	// Commits are those that the catalog does not know to be published, up to Latest, in any order.
	Commits []Commit
	Allowed []Maintenance
}

// Commit is a ratified commit.
type Commit struct {
	Version int64
	// Name is that of the file within StagedDir.
	Name    string
	Size    int64
	ModTime time.Time
}

func (c Commit) path() string { return StagedDir + "/" + c.Name }

func (s State) commit(version int64) (Commit, bool) {
	i := slices.IndexFunc(s.Commits, func(c Commit) bool { return c.Version == version })
	if i < 0 {
		return Commit{}, false
	}
	return s.Commits[i], true
}

// Maintenance is a kind of work that a client may do only if the catalog allows it.
type Maintenance string

// The kinds, in the words of a message.
const (
	Reorganization Maintenance = "rewrite its data files"
	DataCleanup    Maintenance = "delete its old data files"
	LogCleanup     Maintenance = "clean up its log"
)
