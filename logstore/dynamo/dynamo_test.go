package dynamo_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/logstore/storetest"
)

const tempDir = "_delta_log/.tmp"

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) logstore.Store { return newFixture(t).on(logstore.Memory()).store() })
}

func TestItemsAreLaidOutAsSparkDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.want("created", f.store(), 0, "zero")
		f.claimOnly(1, "one")
		f.wantComplete("true", "false")
		items := f.table.Items(f.files.URL())
		for version, item := range items {
			name := fmt.Sprintf("%020d.json", version)
			temp := regexp.MustCompile(`^\.tmp/` + name + `\.[0-9a-f-]{36}$`)
			if text(item, "fileName") != name || !temp.MatchString(text(item, "tempPath")) || len(item) != 5-version {
				t.Errorf("item %d is %v", version, item)
			}
		}
		tomorrow := strconv.FormatInt(time.Now().Unix()+24*60*60, 10)
		if expiry, ok := items[0]["expireTime"].(*types.AttributeValueMemberN); !ok || expiry.Value != tomorrow {
			t.Errorf("expireTime is %v, want %s", expiry, tomorrow)
		}
	})
}

func TestOneRacingWriterWinsOnAStoreThatOverwrites(t *testing.T) {
	f := newFixture(t)
	for version := range int64(30) {
		name := logfile.CommitName(version)
		results, seen := make([]error, 8), make([][]byte, 8)
		var wg sync.WaitGroup
		for writer := range results {
			store := f.store()
			wg.Go(func() {
				results[writer] = store.Create(t.Context(), name, []byte(strconv.Itoa(writer)))
				seen[writer], _ = logstore.ReadAll(t.Context(), f.files, name)
			})
		}
		wg.Wait()
		winner := slices.Index(results, nil)
		for writer, err := range results {
			if writer != winner && !errors.Is(err, fs.ErrExist) || string(seen[writer]) != strconv.Itoa(winner) {
				t.Fatalf("version %d went to %d, but writer %d got %v and then read %q", version, winner, writer, err, seen[writer])
			}
		}
	}
	temps := slices.DeleteFunc(f.list(f.files, tempDir), func(name string) bool { return path.Dir(name) != tempDir })
	if len(temps) != 30 {
		t.Errorf("%d temporary files, want those of the 30 winners", len(temps))
	}
}

func TestAnyoneFinishesADeadWritersCommit(t *testing.T) {
	name := logfile.CommitName(1)
	for who, finish := range map[string]func(fixture){
		"List": func(f fixture) {
			if names := f.list(f.store(), logfile.Dir); !slices.Contains(names, name) {
				f.Errorf("listed %v", names)
			}
		},
		"ListOfEverything": func(f fixture) { f.list(f.store(), "") },
		"Get": func(f fixture) {
			_, err := logstore.ReadAll(f.Context(), f.store(), name)
			must(f.T, err)
		},
		"Stat": func(f fixture) {
			_, err := f.store().Stat(f.Context(), name)
			must(f.T, err)
		},
		"Rival":      func(f fixture) { f.want("exists", f.store(), 1, "rival") },
		"NextWriter": func(f fixture) { f.want("created", f.store(), 2, "next") },
	} {
		t.Run(who, func(t *testing.T) {
			f := newFixture(t)
			f.want("created", f.store(), 0, "zero")
			f.claimOnly(1, "dead")
			f.table.Expire(time.Now().AddDate(1, 0, 0))
			finish(f)
			f.wantLog(1, "dead")
			item := f.table.Items(f.files.URL())[0]
			if text(item, "complete") != "true" {
				t.Error("the item is incomplete")
			}
			// A slower recoverer may still want it.
			_, err := f.files.Stat(t.Context(), logfile.Dir+"/"+text(item, "tempPath"))
			must(t, err)
		})
	}
}

func TestAListingFailsRatherThanMissACommit(t *testing.T) {
	f := newFixture(t)
	f.want("created", f.store(), 0, "zero")
	f.claimOnly(1, "one")
	wantFailure := func(store logstore.Store, cause string) {
		t.Helper()
		_, err := store.Stat(t.Context(), logfile.CommitName(1))
		failures := []error{err}
		for _, err := range store.List(t.Context(), logstore.ListOptions{Dir: logfile.Dir}) {
			failures = append(failures, err)
		}
		for _, err := range failures {
			if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), cause) {
				t.Errorf("got %v, want %q", err, cause)
			}
		}
	}
	wantFailure(f.on(failingCopy{f.files, errCut}).store(), errCut.Error())
	f.deleteAll(tempDir)
	wantFailure(f.store(), "its temporary file is gone")
}

func TestASlowWriterLosesThoughTheWinnersItemHasExpired(t *testing.T) {
	f := newFixture(t)
	slow := f.atFirstClaim(func(do func() error) error {
		f.want("created", f.store(), 0, "winner")
		f.table.Expire(time.Now().Add(25 * time.Hour))
		f.wantComplete()
		return do()
	})
	f.want("exists", slow, 0, "slow")
	f.table.Expire(time.Now().Add(25 * time.Hour))
	f.want("exists", f.store(), 0, "slower")
	f.wantLog(0, "winner")
}

func TestAnAmbiguousClaimIsSettledByItsTempPath(t *testing.T) {
	for name, test := range map[string]struct {
		around          func(f fixture, do func() error) error
		outcome, stored string
	}{
		"ReplyLost": {func(_ fixture, do func() error) error { _ = do(); return errCut }, "created", "ours"},
		"SentTwice": {func(_ fixture, do func() error) error { _ = do(); return do() }, "created", "ours"},
		"NeverSent": {func(fixture, func() error) error { return errCut }, "unknown", ""},
		"Overtaken": {func(f fixture, _ func() error) error { f.claimOnly(0, "theirs"); return errCut }, "exists", "theirs"},
		"FinishedByAReader": {func(f fixture, do func() error) error {
			_ = do()
			f.list(f.store(), logfile.Dir)
			return errCut
		}, "created", "ours"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.want(test.outcome, f.atFirstClaim(func(do func() error) error { return test.around(f, do) }), 0, "ours")
			f.wantLog(0, test.stored)
		})
	}
}

func TestALateClaimPutsItsBytesInTheLog(t *testing.T) {
	f := newFixture(t)
	var late func() error
	f.want("unknown", f.atFirstClaim(func(do func() error) error { late = do; return errCut }), 0, "ours")
	again := f.atFirstClaim(func(do func() error) error { must(t, late()); return do() })
	f.want("exists", again, 0, "ours")
	f.wantLog(0, "ours")
	f.wantComplete("true")
}

func TestARefusedCopyIsNotARefusedClaim(t *testing.T) {
	f := newFixture(t)
	denied := f.on(failingCopy{f.files, logstore.ErrRejected})
	f.want("unknown", denied.atFirstClaim(func(func() error) error { f.claimOnly(0, "theirs"); return errCut }), 0, "ours")
	f.want("exists", f.store(), 0, "ours")
	f.want("created", denied.store(), 1, "ours")
}

func TestAMissingDynamoDBTableIsRefusedWithAdvice(t *testing.T) {
	f := newFixture(t)
	missing := f.table.Client(func(context.Context, string, bool, func() error) error { return &types.ResourceNotFoundException{} })
	f.wantRefusal(f.wrap(missing), 0, "deltactl dynamodb create-table delta_log")
}

func TestAMalformedItemIsRefused(t *testing.T) {
	str := func(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }
	for _, item := range []dynamotest.Item{
		{"tempPath": str(".tmp/x"), "complete": &types.AttributeValueMemberBOOL{Value: true}},
		{"tempPath": str("../data"), "complete": str("false")},
	} {
		f := newFixture(t)
		item["tablePath"], item["fileName"] = str(f.files.URL()), str("00000000000000000000.json")
		_, err := f.table.Client(nil).PutItem(t.Context(), &dynamodb.PutItemInput{Item: item})
		must(t, err)
		f.wantRefusal(f.store(), 0, "malformed")
	}
}

func TestADeletedTablesItemsStopWritersUntilReleased(t *testing.T) {
	for name, leave := range map[string]func(fixture){
		"Complete": func(f fixture) { f.want("created", f.store(), 1, "old") },
		"FirstItemExpired": func(f fixture) {
			f.table.Expire(time.Now().Add(25 * time.Hour))
			f.want("created", f.store(), 1, "old")
		},
		"Incomplete": func(f fixture) { f.claimOnly(1, "old") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			open := f.store()
			f.want("created", open, 0, "old")
			leave(f)
			must(t, f.files.Delete(t.Context(), logfile.CommitName(0), logfile.CommitName(1)))

			f.list(open, logfile.Dir)
			f.wantLog(1, "")
			f.want("rejected", open, 2, "stale")
			f.wantRefusal(open, 0, "deltactl dynamodb release")
			must(t, dynamo.Release(t.Context(), open, nil))
			f.want("created", open, 0, "new")
			f.want("created", open, 1, "new")
			f.wantLog(1, "new")
		})
	}
}

func TestRerootKeepsDynamoDB(t *testing.T) {
	f := newFixture(t).on(logstore.Memory())
	other := f.store().(logstore.Rerooter).Reroot("/other")
	f.want("created", other, 0, "zero")
	f.on(other).wantComplete("true")
	f.wantComplete()
}
