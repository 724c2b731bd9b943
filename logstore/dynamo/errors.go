package dynamo

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/delta/delta/logstore"
)

var (
	errLeftOver  = errors.New("DynamoDB has an item for a commit that is not part of the log")
	errTempLost  = errors.New("a commit was claimed in DynamoDB, but its temporary file is gone")
	errDisputed  = errors.New("a commit was claimed in DynamoDB under two spellings of the table's URL")
	errDisplaced = errors.New("a commit was claimed in DynamoDB, but the log holds another writer's in its place")
	errNoTable   = errors.New("does not exist")
)

// refusal is a failure that trying again would not cure.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// inconclusive keeps what happened to one step from passing for the outcome of
// the whole call.
func inconclusive(err error) error {
	if errors.Is(err, logstore.ErrRejected) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return errors.New(err.Error())
	}
	return err
}

func (d *dynamoCoordinator) leftOver(c *claim) error {
	return refuse("%w (%s): if the table was deleted or replaced, stop its writers and run %s", errLeftOver, c.fileName, d.releaseCommand())
}

func (d *dynamoCoordinator) releaseCommand() string { return "`" + d.releaseLine() + "`" }

func (d *dynamoCoordinator) giveUpCommand() string {
	return "`" + d.releaseLine() + " --give-up-commits`"
}

func (d *dynamoCoordinator) releaseLine() string {
	return fmt.Sprintf("deltactl dynamodb release %s --dynamodb-table %s%s --writers-stopped", d.url(), d.items.name, d.items.regionFlag())
}
