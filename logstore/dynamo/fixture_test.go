package dynamo_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/internal/testkit/s3test"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

var errCut = errors.New("the connection was cut")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// overwriting is a store that ignores put-if-absent.
type overwriting struct{ logstore.Store }

func (o overwriting) Create(ctx context.Context, name string, data []byte) error {
	return o.Put(ctx, name, bytes.NewReader(data))
}

// failingCopy cannot write commits into the log.
type failingCopy struct {
	logstore.Store
	err error
}

func (f failingCopy) Create(ctx context.Context, name string, data []byte) error {
	if logfile.Parse(name).Kind == logfile.Commit {
		return f.err
	}
	return f.Store.Create(ctx, name, data)
}

// fixture is one log, and the DynamoDB table that decides it.
type fixture struct {
	*testing.T
	files logstore.Store
	table *dynamotest.Table
}

func newFixture(t *testing.T) fixture {
	return fixture{t, overwriting{logstore.Memory()}, dynamotest.NewTable()}
}

func (f fixture) on(files logstore.Store) fixture {
	f.files = files
	return f
}

func (f fixture) store() logstore.Store { return f.wrap(f.table.Client(nil)) }

func (f fixture) wrap(client dynamo.Client) logstore.Store {
	store, err := dynamo.Wrap(f.files, client, "delta_log", nil)
	must(f.T, err)
	return store
}

// atFirstClaim returns a store whose first claim goes through around.
func (f fixture) atFirstClaim(around func(do func() error) error) logstore.Store {
	seen := false
	return f.wrap(f.table.Client(func(_ context.Context, what string, _ bool, do func() error) error {
		if seen || !strings.HasSuffix(what, "complete=false") {
			return do()
		}
		seen = true
		return around(do)
	}))
}

// claimOnly leaves what a writer does that is killed after its claim.
func (f fixture) claimOnly(version int64, content string) {
	f.Helper()
	f.want("created", f.on(failingCopy{f.files, errCut}).store(), version, content)
	f.wantLog(version, "")
}

// want commits, and checks which of Create's four outcomes it had.
func (f fixture) want(outcome string, store logstore.Store, version int64, content string) string {
	f.Helper()
	err := store.Create(f.Context(), logfile.CommitName(version), []byte(content))
	got := "unknown"
	switch {
	case err == nil:
		got = "created"
	case errors.Is(err, logstore.ErrRejected):
		got = "rejected"
	case errors.Is(err, fs.ErrExist):
		got = "exists"
	}
	if got != outcome {
		f.Fatalf("version %d: %s (%v), want %s", version, got, err, outcome)
	}
	return fmt.Sprint(err)
}

func (f fixture) wantRefusal(store logstore.Store, version int64, advice string) {
	f.Helper()
	if message := f.want("rejected", store, version, "refused"); !strings.Contains(message, advice) {
		f.Errorf("%q does not say %q", message, advice)
	}
}

// wantLog looks past DynamoDB. Empty content means no file.
func (f fixture) wantLog(version int64, content string) {
	f.Helper()
	data, err := logstore.ReadAll(f.Context(), f.files, logfile.CommitName(version))
	if string(data) != content || err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.Errorf("version %d holds %q (%v), want %q", version, data, err, content)
	}
}

func (f fixture) wantComplete(want ...string) {
	f.Helper()
	var got []string
	for _, item := range f.table.Items(f.files.URL()) {
		got = append(got, text(item, "complete"))
	}
	if !slices.Equal(got, want) {
		f.Errorf("the items are complete: %v, want %v", got, want)
	}
}

func (f fixture) list(store logstore.Store, dir string) (names []string) {
	f.Helper()
	for object, err := range store.List(f.Context(), logstore.ListOptions{Dir: dir, Recursive: true}) {
		must(f.T, err)
		names = append(names, object.Name)
	}
	return names
}

func (f fixture) deleteAll(dir string) {
	f.Helper()
	must(f.T, f.files.Delete(f.Context(), f.list(f.files, dir)...))
}

func text(item dynamotest.Item, name string) string {
	if value, ok := item[name].(*types.AttributeValueMemberS); ok {
		return value.Value
	}
	return ""
}

// startS3 shuts out the user's own settings, as they include a DynamoDB table.
func startS3(t *testing.T) *s3test.Server {
	server := s3test.Start(t)
	for _, pair := range append(server.Env(), "AWS_ENDPOINT_URL_DYNAMODB="+server.URL, "DELTA_DYNAMO_TABLE_NAME=") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return server
}

func stripCondition(w http.ResponseWriter, r *http.Request, next http.Handler) {
	r.Header.Del("If-None-Match")
	next.ServeHTTP(w, r)
}
