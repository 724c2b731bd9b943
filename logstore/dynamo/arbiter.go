package dynamo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

// Two DynamoDB tables would each give a version to a writer of its own. Names do not
// tell tables apart, as every account, region and endpoint may have its delta_log.
// So the first writer puts a random id both in an item and in the name of a file,
// the record, and later writers must find the two alike.
//
// Spark keeps no record. Its commits show by their temporary files, whose items
// must be here unless they have expired.
const (
	attrArbiter  = "arbiter"
	recordDir    = arbiter.TempDir + "/arbiter"
	recordPrefix = recordDir + "/dynamodb.json."

	// lookBack is how many versions are searched for the last that DynamoDB decided.
	lookBack = 100
)

// record is the content of that file. It serves only to advise.
type record struct {
	FormatVersion int    `json:"formatVersion"`
	Table         string `json:"table"`
	Region        string `json:"region,omitempty"`
	// Place is where the log was when the record was made, as bucket/prefix.
	Place string `json:"place"`
}

// requireRightArbiter fails if the log shows that another DynamoDB table decides
// its commits. The id is "" if ours has none for this log yet.
func (d *dynamoCoordinator) requireRightArbiter(ctx context.Context, version int64, previous *claim) (id string, isRecorded bool, err error) {
	// The item is made before the record, so it is read after it.
	recorded, err := d.recordedIDs(ctx)
	if err == nil {
		id, err = d.arbiterIDInTable(ctx)
	}
	if err == nil {
		err = d.requireOnly(ctx, id, recorded)
	}
	if err == nil && previous == nil {
		err = d.requireOwnHistory(ctx, id, version)
	}
	return id, len(recorded) > 0, err
}

func (d *dynamoCoordinator) arbiterIDInTable(ctx context.Context) (string, error) {
	item, err := d.items.get(ctx, d.ownKey(attrArbiter))
	return textOf(item, attrArbiter), err
}

func (d *dynamoCoordinator) recordedIDs(ctx context.Context) (ids []string, _ error) {
	for object, err := range d.files.List(ctx, logstore.ListOptions{Dir: recordDir}) {
		if err != nil {
			return nil, err
		}
		if id, ok := strings.CutPrefix(object.Name, recordPrefix); ok {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (d *dynamoCoordinator) requireOnly(ctx context.Context, id string, recorded []string) error {
	for _, other := range recorded {
		if other == id {
			continue
		}
		r := d.readRecord(ctx, other)
		if r.Place != "" && r.Place != d.place() {
			return refuse("DynamoDB knows the log of %s as that of %s: if those are the same files, use that URL; if these are a copy, run %s",
				d.url(), r.Place, d.releaseCommand())
		}
		return d.wrongArbiter("its writers use " + d.describe(r))
	}
	return nil
}

// readRecord returns an empty record if it cannot be read.
func (d *dynamoCoordinator) readRecord(ctx context.Context, id string) (r record) {
	if data, err := logstore.ReadAll(ctx, d.files, recordPrefix+id); err != nil || json.Unmarshal(data, &r) != nil {
		return record{}
	}
	return r
}

func (d *dynamoCoordinator) describe(r record) string {
	if r.Table == "" {
		return "another DynamoDB table"
	}
	theirs := itemTable{name: r.Table, region: r.Region}.String()
	if theirs == d.items.String() {
		return "a table of that name at another endpoint or in another account, or one that has been deleted"
	}
	return theirs
}

const nameTheirs = "give the name and region of the DynamoDB table that its writers use " +
	"(deltactl --dynamodb-table and --dynamodb-region; Spark's defaults are delta_log and " + sparkRegion + ")"

func (d *dynamoCoordinator) wrongArbiter(evidence string) error {
	return refuse("%v does not decide the commits of %s, and a second table would lose some: %s; %s",
		d.items, d.url(), evidence, nameTheirs)
}

// recordArbiter looks again after it has written, so that of two first writers
// with different tables at least one sees the other.
func (d *dynamoCoordinator) recordArbiter(ctx context.Context) (string, error) {
	id, err := d.items.agreeOn(ctx, d.ownKey(attrArbiter), attrArbiter, uuid.NewString())
	if err != nil {
		return "", err
	}
	content, err := json.Marshal(record{FormatVersion: 1, Table: d.items.name, Region: d.items.region, Place: d.place()})
	if err != nil {
		return "", err
	}
	if err := arbiter.Create(ctx, d.files, recordPrefix+id, content); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	recorded, err := d.recordedIDs(ctx)
	if err != nil {
		return "", err
	}
	return id, d.requireOnly(ctx, id, recorded)
}

// requireOwnHistory is for a version whose predecessor has no item. That may have
// expired, or have been committed without DynamoDB, or through another table.
func (d *dynamoCoordinator) requireOwnHistory(ctx context.Context, id string, version int64) error {
	temps, err := d.tempsFrom(ctx, version-lookBack)
	if err != nil || len(temps) == 0 {
		return err
	}
	known, err := d.isKnownHere(ctx)
	if err != nil {
		return err
	}
	if ahead := temps[0]; !known && ahead.version >= version {
		return d.wrongArbiter(fmt.Sprintf("it has no items for that log, while %s may be a commit that is claimed elsewhere "+
			"(if its writer died before its claim, delete that file)", ahead.Name))
	}
	for _, temp := range temps {
		if temp.version >= version {
			continue
		}
		if temp.isFrom(id) {
			return nil
		}
		if claimed, err := d.isClaimed(ctx, temp.version); err != nil || claimed {
			return err
		}
		if temp.mayHaveExpired() {
			if known {
				return nil
			}
			return d.items.requireNoNamesake(ctx)
		}
		if won, err := d.isInLog(ctx, temp); err != nil {
			return err
		} else if won {
			return d.wrongArbiter(fmt.Sprintf("version %d was committed through DynamoDB within the last day, and has no item there", temp.version))
		}
	}
	return nil
}

// isKnownHere reports whether any writer of the log has left an item in our table.
func (d *dynamoCoordinator) isKnownHere(ctx context.Context) (bool, error) {
	for _, tablePath := range append([]string{d.place()}, d.tablePaths...) {
		if items, err := d.items.latest(ctx, tablePath, 1); err != nil || len(items) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

func (d *dynamoCoordinator) isClaimed(ctx context.Context, version int64) (bool, error) {
	for _, tablePath := range d.tablePaths {
		if c, err := d.items.claimOn(ctx, tablePath, path.Base(logfile.CommitName(version))); err != nil || c != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// adviseOnMissingTable suggests making the DynamoDB table only where there is no
// log yet, as a log that exists may have one elsewhere.
func (d *dynamoCoordinator) adviseOnMissingTable(ctx context.Context, err error) error {
	if !errors.Is(err, errNoTable) {
		return err
	}
	if ids, _ := d.recordedIDs(ctx); len(ids) > 0 {
		return fmt.Errorf("%w, and the writers of %s use %s; %s", err, d.url(), d.describe(d.readRecord(ctx, ids[0])), nameTheirs)
	}
	for range d.files.List(ctx, logstore.ListOptions{Dir: logfile.Dir}) {
		return fmt.Errorf("%w, and %s may have one elsewhere: %s", err, d.url(), nameTheirs)
	}
	return fmt.Errorf("%w: check the name and the region (%s; Spark's default is %s), or if there is none yet, run `deltactl dynamodb create-table %s`",
		err, nameRegion, sparkRegion, d.items.name+d.items.regionFlag())
}
