// Package managedtest is a catalog of one table, in memory.
package managedtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/delta/delta/internal/log/managed"
)

// Table is what the processes on one table share. Its fields are set before its first use.
type Table struct {
	// Backlog is the most unpublished commits that it holds.
	Backlog  int
	Allowed  []managed.Maintenance
	Required map[string]string
	// OnRatified and OnPublished, if set, are called as those happen.
	OnRatified  func(managed.Proposal)
	OnPublished func(version int64)

	mu      sync.Mutex
	count   int64
	commits []managed.Commit
}

// NewTable returns one that is yet to be created, and allows all maintenance.
func NewTable() *Table {
	return &Table{
		Backlog: 10, Allowed: []managed.Maintenance{managed.Reorganization, managed.DataCleanup, managed.LogCleanup},
		Required: map[string]string{"delta.feature.catalogManaged": "supported", "delta.enableInCommitTimestamps": "true"},
	}
}

// Call makes a request, or fails to. It may also make it late, or lose its reply.
type Call func(ctx context.Context, what string, writes bool, do func() error) error

// Client returns one process's connection. A nil call makes every request at once.
func (t *Table) Client(call Call) managed.Catalog {
	if call == nil {
		call = func(_ context.Context, _ string, _ bool, do func() error) error { return do() }
	}
	return client{t, call}
}

type client struct {
	table *Table
	call  Call
}

func (c client) Required() map[string]string { return maps.Clone(c.table.Required) }

// request returns the state that a change leaves.
func (c client) request(ctx context.Context, what string, change func() error) (managed.State, error) {
	t, reply := c.table, make(chan managed.State, 1)
	err := c.call(ctx, what, change != nil, func() (err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if change != nil {
			err = change()
		}
		select {
		case reply <- managed.State{Latest: t.count - 1, Commits: slices.Clone(t.commits), Allowed: t.Allowed}:
		default: // the request has arrived twice
		}
		return err
	})
	if err != nil {
		return managed.State{}, err
	}
	return <-reply, nil
}

func (c client) Load(ctx context.Context) (managed.State, error) {
	return c.request(ctx, "load", nil)
}

// Ratify does not know a repeated request for one, which is the harder case for its caller.
func (c client) Ratify(ctx context.Context, proposal managed.Proposal) (managed.State, error) {
	t := c.table
	return c.request(ctx, "ratify "+proposal.Name, func() error {
		switch {
		case len(t.commits) >= t.Backlog:
			return managed.ErrBacklog
		case proposal.Version != t.count:
			return managed.ErrTaken
		}
		t.count++
		t.commits = append(t.commits, managed.Commit{Version: proposal.Version, Name: proposal.Name, Size: int64(len(proposal.Data)), ModTime: time.Now()})
		if t.OnRatified != nil {
			t.OnRatified(proposal)
		}
		return nil
	})
}

func (c client) Published(ctx context.Context, version int64) error {
	t := c.table
	_, err := c.request(ctx, fmt.Sprint("published ", version), func() error {
		if version >= t.count {
			return fmt.Errorf("version %d has not been ratified", version)
		}
		if t.OnPublished != nil {
			t.OnPublished(version)
		}
		t.commits = slices.DeleteFunc(t.commits, func(commit managed.Commit) bool { return commit.Version <= version })
		return nil
	})
	return err
}
