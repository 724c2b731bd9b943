package dynamo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

// captureWarnings collects what slog's default handler writes.
func captureWarnings(t *testing.T) *strings.Builder {
	var warnings strings.Builder
	original := log.Writer()
	log.SetOutput(&warnings)
	t.Cleanup(func() { log.SetOutput(original) })
	return &warnings
}

// sparkClaims claims a version of s3a://lake/t, without a look at s3://lake/t.
func (f fixture) sparkClaims(version int64) {
	name := path.Base(logfile.CommitName(version))
	must(f.T, f.files.Put(f.Context(), tempDir+"/"+name+".spark", strings.NewReader("spark")))
	item := dynamotest.Item{}
	for attribute, value := range map[string]string{
		"tablePath": "s3a://lake/t", "fileName": name, "tempPath": ".tmp/" + name + ".spark", "complete": "false",
	} {
		item[attribute] = &types.AttributeValueMemberS{Value: value}
	}
	_, err := f.table.Client(nil).PutItem(f.Context(), &dynamodb.PutItemInput{Item: item})
	must(f.T, err)
}

func TestAVersionClaimedUnderBothSchemesIsNotAcknowledged(t *testing.T) {
	warnings := captureWarnings(t)
	f := newFixture(t).on(startS3(t).Store(t, "t"))
	store := f.store()
	f.want("created", store, 0, "zero")
	f.sparkClaims(1)
	f.want("unknown", store, 1, "ours")
	// A writer settles an unknown outcome by reading the version.
	if data, err := logstore.ReadAll(t.Context(), store, logfile.CommitName(1)); !strings.Contains(fmt.Sprint(err), "two spellings") {
		t.Errorf("read %q, %v", data, err)
	}
	f.wantLog(1, "")
	f.wantNoRelease(store)
	must(t, dynamo.Release(t.Context(), store, &dynamo.Options{GiveUpCommits: true}))
	f.wantLog(1, "spark")
	if !strings.Contains(warnings.String(), "giving up a commit") {
		t.Errorf("warned %q", warnings)
	}
}

func TestRecoveryLooksUnderBothSchemes(t *testing.T) {
	f := newFixture(t).on(startS3(t).Store(t, "t"))
	f.want("created", f.store(), 0, "zero")
	f.sparkClaims(1)
	_, err := f.store().Stat(t.Context(), logfile.CommitName(1))
	must(t, err)
	f.wantLog(1, "spark")
}

func TestALostRaceMakesAStoreLookForDynamoDBAgain(t *testing.T) {
	f := newFixture(t).on(startS3(t).Store(t, "t"))
	f.want("created", f.files, 0, "plain")
	f.want("created", f.store(), 1, "claimed")
	f.want("exists", f.files, 1, "plain")
	f.wantRefusal(f.files, 2, "its writers use DynamoDB")
}

// wantNoRelease checks that a release is refused, and deletes nothing.
func (f fixture) wantNoRelease(store logstore.Store) {
	f.Helper()
	files, items := len(f.list(f.files, "")), len(f.table.Items(f.files.URL()))
	if err := dynamo.Release(f.Context(), store, nil); !strings.Contains(fmt.Sprint(err), "--give-up-commits") {
		f.Errorf("got %v", err)
	}
	if len(f.list(f.files, "")) != files || len(f.table.Items(f.files.URL())) != items {
		f.Error("a release that was refused has deleted something")
	}
}

func TestADisplacedCommitStopsTheTableUntilItIsGivenUp(t *testing.T) {
	f := newFixture(t)
	f.claimOnly(0, "claimed")
	must(t, f.files.Create(t.Context(), logfile.CommitName(0), []byte("bypassed")))
	if _, err := parallel.Collect(f.store().List(t.Context(), logstore.ListOptions{Dir: logfile.Dir})); !strings.Contains(fmt.Sprint(err), "bypassed DynamoDB") {
		t.Errorf("got %v", err)
	}
	f.wantRefusal(f.store(), 1, "--give-up-commits")
	f.wantNoRelease(f.store())

	var warnings strings.Builder
	ofDefault := captureWarnings(t)
	must(t, dynamo.Release(t.Context(), f.store(), &dynamo.Options{GiveUpCommits: true, Logger: slog.New(slog.NewTextHandler(&warnings, nil))}))
	if !strings.Contains(warnings.String(), "giving up a commit") || ofDefault.Len() > 0 {
		t.Errorf("Release warned %q, and the default logger %q", &warnings, ofDefault)
	}
	f.want("created", f.store(), 1, "next")
	f.wantLog(0, "bypassed")
}

func TestACopyThatWasNotMarkedIsNotDisplaced(t *testing.T) {
	f := newFixture(t)
	f.claimOnly(0, "claimed")
	must(t, f.files.Create(t.Context(), logfile.CommitName(0), []byte("claimed")))
	f.want("created", f.store(), 1, "next")
	f.wantComplete("true", "true")
}

func TestAClaimAfterTheWinnersExpiryIsNotDisplaced(t *testing.T) {
	f := newFixture(t)
	var late func() error
	f.want("unknown", f.atFirstClaim(func(do func() error) error { late = do; return errCut }), 0, "slow")
	f.want("created", f.store(), 0, "winner")
	f.table.Expire(time.Now().Add(25 * time.Hour))
	must(t, late())
	f.wantComplete("false")
	f.list(f.store(), logfile.Dir)
	f.want("created", f.store(), 1, "next")
	f.wantLog(0, "winner")
}

func TestReleaseKeepsAClaimWhoseFileIsGone(t *testing.T) {
	f := newFixture(t)
	f.want("created", f.store(), 0, "zero")
	f.claimOnly(1, "one")
	f.deleteAll(tempDir)
	f.wantNoRelease(f.store())
}

func TestReleaseWithTheWrongTableKeepsAnUncopiedCommit(t *testing.T) {
	f := newFixture(t)
	f.want("created", f.store(), 0, "zero")
	f.claimOnly(1, "one")
	wrong := newFixture(t).on(f.files)
	if err := dynamo.Release(t.Context(), wrong.store(), nil); !strings.Contains(fmt.Sprint(err), "only copy") {
		t.Errorf("got %v", err)
	}
	f.list(f.store(), logfile.Dir)
	f.wantLog(1, "one")

	// An idle table has no items either, and its old commits are cleaned up.
	must(t, f.files.Delete(t.Context(), logfile.CommitName(0)))
	must(t, dynamo.Release(t.Context(), wrong.store(), nil))
}

func TestASignatureErrorShowsOnlyItsCode(t *testing.T) {
	for _, code := range []string{"InvalidSignatureException", "IncompleteSignatureException"} {
		server := startS3(t)
		server.Intercept(failWith(code, "x-amz-security-token:hunter2"))
		store, err := dynamo.New(t.Context(), "s3://lake/t", "delta_log", nil)
		must(t, err)
		for _, err := range []error{
			store.Create(t.Context(), logfile.CommitName(0), nil),
			dynamo.CreateTable(t.Context(), "delta_log", nil),
		} {
			if message := fmt.Sprint(err); !strings.Contains(message, code) || strings.Contains(message, "hunter2") {
				t.Errorf("got %v", err)
			}
		}
	}
}

func failWith(code, message string) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Target") == "" {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"__type":%q,"message":%q}`, code, message)
	}
}

func TestAFailureBeforeTheClaimIsARejection(t *testing.T) {
	f := newFixture(t)
	cut := f.wrap(f.table.Client(func(context.Context, string, bool, func() error) error { return errCut }))
	if err := cut.Create(t.Context(), logfile.CommitName(0), nil); !errors.Is(err, logstore.ErrRejected) || !errors.Is(err, errCut) {
		t.Errorf("got %v", err)
	}
	f.wantComplete()
}
