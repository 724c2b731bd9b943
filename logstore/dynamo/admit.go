package dynamo

import (
	"context"
	"strings"
)

// attrSpelling names an item of our own, which holds the tablePath that writers use.
const attrSpelling = "spelling"

// admit refuses to write where our claims would not exclude every other writer.
// It asks nothing while a store that was admitted finds the previous version's claim.
func (d *dynamoCoordinator) admit(ctx context.Context, version int64, previous *claim) error {
	isNew := version == 0 || !d.admitted.Load()
	if !isNew && previous != nil {
		return nil
	}
	id, isRecorded, err := d.requireRightArbiter(ctx, version, previous)
	if err == nil && isNew {
		err = d.requireRightKey(ctx)
	}
	if err == nil && !isRecorded {
		id, err = d.recordArbiter(ctx)
	}
	if err == nil {
		d.arbiterID.Store(&id)
		d.admitted.Store(true)
	}
	return err
}

// requireRightKey fails if other writers spell the table's URL otherwise, or if our
// claims would hide behind the items of a table that was deleted.
func (d *dynamoCoordinator) requireRightKey(ctx context.Context) error {
	newest, err := d.items.newest(ctx, d.tablePaths[0])
	if err == nil && newest != nil {
		err = d.ensureCopied(ctx, newest)
	}
	if err != nil || len(d.tablePaths) == 1 {
		return err
	}
	spelling, err := d.agreeOnSpelling(ctx)
	if err == nil && spelling != d.tablePaths[0] {
		return refuse("this table's writers call it %s, and DynamoDB would not keep them apart from one that calls it %s: "+
			"use their URL, or stop them and run %s", spelling, d.tablePaths[0], d.releaseCommand())
	}
	return err
}

// agreeOnSpelling returns the tablePath that the table's writers use.
func (d *dynamoCoordinator) agreeOnSpelling(ctx context.Context) (string, error) {
	ours, twin := d.tablePaths[0], d.tablePaths[1]
	if theirs, err := d.items.newest(ctx, twin); err != nil || theirs != nil {
		return twin, err
	}
	// Two first writers would both find no item, so they race for this one.
	return d.items.agreeOn(ctx, d.ownKey(attrSpelling), attrSpelling, ours)
}

// requireUndisputed fails if the claim's version is claimed under the other
// spelling too, as by a Spark writer that started after we were admitted.
func (d *dynamoCoordinator) requireUndisputed(ctx context.Context, c *claim) error {
	competing, err := d.competingClaim(ctx, c)
	if competing == nil {
		return err
	}
	d.admitted.Store(false)
	return refuse("%w (%s, as %s and as %s): stop the table's writers, run %s, and give them all one URL",
		errDisputed, c.fileName, c.tablePath, competing.tablePath, d.giveUpCommand())
}

// competingClaim returns the claim on the same version under the other spelling, or nil.
func (d *dynamoCoordinator) competingClaim(ctx context.Context, c *claim) (*claim, error) {
	for _, tablePath := range d.tablePaths {
		if tablePath != c.tablePath {
			return d.items.claimOn(ctx, tablePath, c.fileName)
		}
	}
	return nil, nil
}

// ownKey is the key of an item that Spark does not know.
func (d *dynamoCoordinator) ownKey(name string) attributes { return key(d.place(), name) }

// place is the tablePath of those items. No URL equals it.
func (d *dynamoCoordinator) place() string {
	_, place, _ := strings.Cut(d.tablePaths[0], "://")
	return place
}
