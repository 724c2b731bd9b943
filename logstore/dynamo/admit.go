package dynamo

import (
	"context"
	"strings"
)

// attrSpelling names an item of our own, which holds the tablePath that writers use.
const attrSpelling = "spelling"

// admit refuses to write where our claims would not exclude every other writer.
// It asks nothing while a store that was admitted finds the previous version's claim.
func (s *store) admit(ctx context.Context, version int64, previous *claim) error {
	isNew := version == 0 || !s.admitted.Load()
	if !isNew && previous != nil {
		return nil
	}
	id, isRecorded, err := s.requireRightArbiter(ctx, version, previous)
	if err == nil && isNew {
		err = s.requireRightKey(ctx)
	}
	if err == nil && !isRecorded {
		id, err = s.recordArbiter(ctx)
	}
	if err == nil {
		s.arbiterID.Store(&id)
		s.admitted.Store(true)
	}
	return err
}

// requireRightKey fails if other writers spell the table's URL otherwise, or if our
// claims would hide behind the items of a table that was deleted.
func (s *store) requireRightKey(ctx context.Context) error {
	newest, err := s.items.newest(ctx, s.tablePaths[0])
	if err == nil && newest != nil {
		err = s.ensureCopied(ctx, newest)
	}
	if err != nil || len(s.tablePaths) == 1 {
		return err
	}
	spelling, err := s.agreeOnSpelling(ctx)
	if err == nil && spelling != s.tablePaths[0] {
		return refuse("this table's writers call it %s, and DynamoDB would not keep them apart from one that calls it %s: "+
			"use their URL, or stop them and run %s", spelling, s.tablePaths[0], s.releaseCommand())
	}
	return err
}

// agreeOnSpelling returns the tablePath that the table's writers use.
func (s *store) agreeOnSpelling(ctx context.Context) (string, error) {
	ours, twin := s.tablePaths[0], s.tablePaths[1]
	if theirs, err := s.items.newest(ctx, twin); err != nil || theirs != nil {
		return twin, err
	}
	// Two first writers would both find no item, so they race for this one.
	return s.items.agreeOn(ctx, s.ownKey(attrSpelling), attrSpelling, ours)
}

// requireUndisputed fails if the claim's version is claimed under the other
// spelling too, as by a Spark writer that started after we were admitted.
func (s *store) requireUndisputed(ctx context.Context, c *claim) error {
	rival, err := s.rivalOf(ctx, c)
	if rival == nil {
		return err
	}
	s.admitted.Store(false)
	return refuse("%w (%s, as %s and as %s): stop the table's writers, run %s, and give them all one URL",
		errDisputed, c.fileName, c.tablePath, rival.tablePath, s.giveUpCommand())
}

// rivalOf returns the claim on the same version under the other spelling, or nil.
func (s *store) rivalOf(ctx context.Context, c *claim) (*claim, error) {
	for _, tablePath := range s.tablePaths {
		if tablePath != c.tablePath {
			return s.items.claimOn(ctx, tablePath, c.fileName)
		}
	}
	return nil, nil
}

// ownKey is the key of an item that Spark does not know.
func (s *store) ownKey(name string) attributes { return key(s.place(), name) }

// place is the tablePath of those items. No URL equals it.
func (s *store) place() string {
	_, place, _ := strings.Cut(s.tablePaths[0], "://")
	return place
}
