package dynamo_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/coordinator/coordinatortest"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

func plainClient(items *dynamotest.Table) dynamo.Client {
	return items.Client(func(_ context.Context, _ string, _ bool, do func() error) error { return do() })
}

// opaque is a user's wrapper, which hides all but the methods of a Store.
type opaque struct{ logstore.Store }

func TestCoordinator(t *testing.T) {
	for name, dress := range map[string]func(logstore.Store) logstore.Store{
		"itself":         func(store logstore.Store) logstore.Store { return store },
		"inside wrapper": func(store logstore.Store) logstore.Store { return opaque{store} },
	} {
		t.Run(name, func(t *testing.T) {
			coordinatortest.Run(t, func(t *testing.T) coordinatortest.Open {
				client := plainClient(dynamotest.NewTable())
				return func(files logstore.Store) coordinator.Coordinator {
					return coordinator.Of(dress(tt.Must(dynamo.Wrap(files, client, "delta_log", nil))(t)))
				}
			})
		})
	}
}

func TestAWrappedS3StoreCommitsThroughDynamoDB(t *testing.T) {
	server, items := s3test.Start(t), dynamotest.NewTable()
	files := server.Store(t, "table")
	table := tt.Create(t, tt.Must(dynamo.Wrap(opaque{files}, plainClient(items), "delta_log", nil))(t), "id BIGINT")
	tt.Append(t, table, "1")
	tt.Append(t, table, "2")
	tt.Holds(t, tt.Open(t, files), "1", "2")
	if claims := items.Items(files.URL()); len(claims) != 3 {
		t.Errorf("DynamoDB has %d claims", len(claims))
	}
}

func TestAWrappedS3StoreUsesTheConditionWhereItCan(t *testing.T) {
	server, name := startS3(t), logfile.CommitName(0)
	create := func(files logstore.Store) error {
		store := tt.Must(dynamo.Wrap(opaque{files}, plainClient(dynamotest.NewTable()), "delta_log", nil))(t)
		return store.Create(t.Context(), name, []byte("ours"))
	}
	server.Intercept(stripCondition)
	tt.OK(t, create(server.Store(t, "unconditional")))

	files := server.Store(t, "raced")
	var bypassed atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, name) && !bypassed.Swap(true) {
			_ = files.Put(t.Context(), name, strings.NewReader("theirs"))
		}
		next.ServeHTTP(w, r)
	})
	err := create(server.Store(t, "raced"))
	if stored := tt.Must(logstore.ReadAll(t.Context(), files, name))(t); !errors.Is(err, fs.ErrExist) || string(stored) != "theirs" {
		t.Errorf("after a writer that bypassed DynamoDB, the log holds %q: %v", stored, err)
	}
}
