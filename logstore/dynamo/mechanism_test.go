package dynamo_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/logstore/s3"
)

func openS3(t *testing.T, location string, opts *s3.Options) logstore.Store {
	t.Helper()
	store, err := s3.New(t.Context(), location, opts)
	must(t, err)
	return store
}

func TestDynamoDBNeedsNoConditionalWrites(t *testing.T) {
	for name, intercept := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"Ignored": stripCondition,
		"NotImplemented": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(http.StatusNotImplemented)
				return
			}
			next.ServeHTTP(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := startS3(t)
			server.Intercept(intercept)
			f := newFixture(t).on(server.Store(t, "t"))
			f.wantRefusal(f.files, 0, "--dynamodb-table")
			f.want("created", f.store(), 0, "first")
			f.want("exists", f.store(), 0, "second")
			f.wantLog(0, "first")
			must(t, f.store().Create(t.Context(), logfile.ChecksumName(0), []byte("{}")))
		})
	}
}

func TestTheMechanismNeverChangesSilently(t *testing.T) {
	server := startS3(t)
	f := newFixture(t).on(server.Store(t, "t"))
	plain := func() logstore.Store { return server.Store(t, "t") }
	f.want("created", plain(), 0, "plain")
	f.claimOnly(1, "claimed")
	f.wantRefusal(plain(), 1, "its writers use DynamoDB")

	must(t, dynamo.Release(t.Context(), f.store(), nil))
	f.wantLog(1, "claimed")
	f.wantComplete()
	f.want("created", plain(), 2, "plain")
	f.want("created", f.store(), 3, "claimed")
	f.wantRefusal(plain(), 4, "--ignore-dynamodb")
	f.want("created", openS3(t, "s3://lake/t", &s3.Options{IgnoreDynamoDB: true}), 4, "overridden")
}

func TestAnotherWritersBytesAreNeverSuccess(t *testing.T) {
	server := startS3(t)
	f := newFixture(t).on(server.Store(t, "t"))
	running := server.Store(t, "t")
	f.want("created", running, 0, "plain")
	// The other writer gets in after our last look, so only the condition stops the copy.
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, logfile.CommitName(1)) {
			server.Intercept(nil)
			if err := running.Create(r.Context(), logfile.CommitName(1), []byte("plain")); err != nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(w, r)
	})
	f.want("exists", f.store(), 1, "claimed")
	f.wantLog(1, "plain")
}

func TestTheVariableStopsAStoreWithoutDynamoDB(t *testing.T) {
	startS3(t)
	t.Setenv("DELTA_DYNAMO_TABLE_NAME", "delta_log")
	files, err := logstore.Open(t.Context(), "s3://lake/t")
	must(t, err)
	f := newFixture(t).on(files)
	f.wantRefusal(files, 0, "DELTA_DYNAMO_TABLE_NAME is set")
	f.want("created", f.store(), 0, "claimed")
}

func TestAStoreLooksForTemporaryFilesOnce(t *testing.T) {
	server := startS3(t)
	f := newFixture(t).on(server.Store(t, "t"))
	f.want("created", f.files, 0, "cold")
	server.Reset()
	f.want("created", f.files, 1, "warm")
	if requests := server.Requests(); len(requests) != 1 {
		t.Errorf("a warm commit sent %v", requests)
	}
}

func TestWritersAgreeOnOneScheme(t *testing.T) {
	startS3(t)
	first := newFixture(t).on(openS3(t, "s3://lake/t", nil))
	second := first.on(openS3(t, "s3a://lake/t", nil))

	// Neither has made a claim when the other looks.
	racing := first.atFirstClaim(func(do func() error) error {
		second.wantRefusal(second.store(), 0, "writers call it s3://lake/t")
		return do()
	})
	first.want("created", racing, 0, "zero")
	first.claimOnly(1, "one")
	second.list(second.store(), logfile.Dir)
	second.wantLog(1, "one")

	// Spark makes claims, and no item for the scheme.
	must(t, dynamo.Release(t.Context(), second.store(), nil))
	second.want("created", second.store(), 2, "two")
	spelling := first.table.Items("lake/t")[1]
	if text(spelling, "fileName") != "spelling" {
		t.Fatalf("the last item is %v", spelling)
	}
	_, err := first.table.Client(nil).DeleteItem(t.Context(), &dynamodb.DeleteItemInput{Key: spelling})
	must(t, err)
	first.wantRefusal(first.store(), 3, "writers call it s3a://lake/t")
}
