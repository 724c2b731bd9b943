package dynamo

import (
	"context"
	"strings"
)

// attrSpelling belongs to the one item per table that Spark does not know. It
// holds the tablePath that writers use, under a key that no URL equals.
const attrSpelling = "spelling"

// admit refuses to write where our claims would not exclude every other writer,
// or would hide behind the items of a table that was deleted.
func (s *store) admit(ctx context.Context) error {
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
	for {
		item, err := s.items.get(ctx, s.spellingKey())
		if err != nil || len(item) > 0 {
			return textOf(item, attrSpelling), err
		}
		item = s.spellingKey()
		item[attrSpelling] = text(ours)
		if err := s.items.putIfAbsent(ctx, item); !conditionFailed(err) {
			return ours, err
		}
	}
}

// requireUndisputed fails if the claim's version is claimed under the other
// spelling too, as by a Spark writer that started after we were admitted.
func (s *store) requireUndisputed(ctx context.Context, c *claim) error {
	for _, tablePath := range s.tablePaths {
		if tablePath == c.tablePath {
			continue
		}
		rival, err := s.items.claimOn(ctx, tablePath, c.fileName)
		if err != nil {
			return err
		}
		if rival != nil {
			s.admitted.Store(false)
			return refuse("%w (%s, as %s and as %s): stop the table's writers, run %s, and give them all one URL",
				errDisputed, c.fileName, c.tablePath, tablePath, s.releaseCommand())
		}
	}
	return nil
}

func (s *store) spellingKey() attributes {
	_, place, _ := strings.Cut(s.tablePaths[0], "://")
	return key(place, attrSpelling)
}
