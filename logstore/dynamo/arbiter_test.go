package dynamo_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

// elsewhere is the same log with another DynamoDB table of the same name.
func (f fixture) elsewhere() fixture { return newFixture(f.T).on(f.files) }

// sparkCommits leaves what Spark does: the file, its temporary copy and an item.
func (f fixture) sparkCommits(version int64) {
	name, content := path.Base(logfile.CommitName(version)), fmt.Sprint("spark ", version)
	must(f.T, f.files.Put(f.Context(), tempDir+"/"+name+".spark", strings.NewReader(content)))
	must(f.T, f.files.Put(f.Context(), logfile.CommitName(version), strings.NewReader(content)))
	item := dynamotest.Item{"expireTime": &types.AttributeValueMemberN{Value: fmt.Sprint(time.Now().Add(24 * time.Hour).Unix())}}
	for attribute, value := range map[string]string{
		"tablePath": f.files.URL(), "fileName": name, "tempPath": ".tmp/" + name + ".spark", "complete": "true",
	} {
		item[attribute] = &types.AttributeValueMemberS{Value: value}
	}
	_, err := f.table.Client(nil).PutItem(f.Context(), &dynamodb.PutItemInput{Item: item})
	must(f.T, err)
}

func (f fixture) idleForAWeek() {
	time.Sleep(7 * 24 * time.Hour)
	f.table.Expire(time.Now())
	f.wantComplete()
}

const wrongTable = "does not decide the commits"

func TestASecondDynamoDBTableIsRefused(t *testing.T) {
	for name, history := range map[string]func(fixture){
		"Ours":     func(f fixture) { f.want("created", f.store(), 0, "zero") },
		"OursIdle": func(f fixture) { f.want("created", f.store(), 0, "zero"); f.idleForAWeek() },
		"Sparks":   func(f fixture) { f.sparkCommits(0) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				history(f)
				files := len(f.list(f.files, ""))
				// A release with this table would let it split the log.
				if message := f.want("rejected", f.elsewhere().store(), 1, "refused"); !strings.Contains(message, wrongTable) || strings.Contains(message, "release") {
					t.Errorf("got %s", message)
				}
				if left := f.list(f.files, ""); len(left) != files {
					t.Errorf("the refusal left %v", left)
				}
				f.want("created", f.store(), 1, "one")
			})
		})
	}
}

func TestAVersionThatMayBeClaimedElsewhereIsNotTaken(t *testing.T) {
	f := newFixture(t)
	f.sparkCommits(0)
	must(t, f.files.Delete(t.Context(), logfile.CommitName(0)))
	f.wantRefusal(f.elsewhere().store(), 0, wrongTable)
}

func TestARunningWriterNoticesSparkWithAnotherTable(t *testing.T) {
	f := newFixture(t)
	running := f.store()
	f.want("created", running, 0, "zero")
	f.sparkCommits(1)
	f.want("created", running, 2, "two")
	f.elsewhere().sparkCommits(3)
	f.wantRefusal(running, 4, "version 3 was committed through DynamoDB")
}

func TestTwoFirstWritersWithDifferentTablesDoNotBothWin(t *testing.T) {
	f := newFixture(t)
	// The other writer does everything after our look for a record, and before our own.
	raced := false
	slow := f.wrap(f.table.Client(func(_ context.Context, what string, writes bool, do func() error) error {
		if writes && !raced {
			raced = true
			f.elsewhere().claimOnly(0, "theirs")
		}
		return do()
	}))
	f.wantRefusal(slow, 0, wrongTable)
}

func TestTheRightTableIsAcceptedWithoutTheLastItem(t *testing.T) {
	for name, history := range map[string]func(fixture){
		"SparksHasExpired": func(f fixture) { f.sparkCommits(0); f.idleForAWeek() },
		"OursHasExpired":   func(f fixture) { f.want("created", f.store(), 0, "zero"); f.idleForAWeek() },
		"TheRecordHasExpired": func(f fixture) {
			f.want("created", f.store(), 0, "zero")
			f.idleForAWeek()
			f.deleteAll(tempDir)
		},
		"ALoserLeftItsFile": func(f fixture) {
			f.elsewhere().sparkCommits(0)
			must(f.T, f.files.Put(f.Context(), logfile.CommitName(0), strings.NewReader("plain")))
		},
		"ItWasReleasedFromAnother": func(f fixture) {
			other := f.elsewhere().store()
			f.want("created", other, 0, "zero")
			must(f.T, dynamo.Release(f.Context(), other, nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				history(f)
				f.want("created", f.store(), 1, "one")
			})
		})
	}
}

func TestAWarmCommitAsksNothingAboutItsArbiter(t *testing.T) {
	f := newFixture(t)
	var requests []string
	store := f.wrap(f.table.Client(func(_ context.Context, what string, _ bool, do func() error) error {
		requests = append(requests, strings.Fields(what)[0])
		return do()
	}))
	f.want("created", store, 0, "cold")
	requests = nil
	if f.want("created", store, 1, "warm"); strings.Join(requests, " ") != "GetItem PutItem PutItem" {
		t.Errorf("sent %v", requests)
	}
}

func TestALogThatExistsIsNotAdvisedASecondTable(t *testing.T) {
	for name, history := range map[string]func(fixture){
		"Ours":   func(f fixture) { f.want("created", f.store(), 0, "zero") },
		"Sparks": func(f fixture) { f.sparkCommits(0) },
	} {
		f := newFixture(t)
		history(f)
		missing := f.wrap(f.table.Client(func(context.Context, string, bool, func() error) error { return &types.ResourceNotFoundException{} }))
		_, readErr := missing.Stat(t.Context(), logfile.CommitName(1))
		for _, message := range []string{f.want("rejected", missing, 1, "one"), fmt.Sprint(readErr), fmt.Sprint(dynamo.Release(t.Context(), missing, nil))} {
			if strings.Contains(message, "create-table") || !strings.Contains(message, "--dynamodb-region") || !strings.Contains(message, "us-east-1") {
				t.Errorf("%s: %s", name, message)
			}
		}
	}
}

func TestACopyOfALogIsToldHowToUseTheSameDynamoDBTable(t *testing.T) {
	f := newFixture(t)
	f.want("created", f.store(), 0, "zero")
	copied := f.on(startS3(t).Store(t, "copy"))
	for _, name := range f.list(f.files, "") {
		data, err := logstore.ReadAll(t.Context(), f.files, name)
		must(t, errors.Join(err, copied.files.Put(t.Context(), name, bytes.NewReader(data))))
	}
	copied.wantRefusal(copied.store(), 1, "dynamodb release s3://lake/copy")
	must(t, dynamo.Release(t.Context(), copied.store(), nil))
	copied.want("created", copied.store(), 1, "of the copy")
	f.want("created", f.store(), 1, "of the original")
}
