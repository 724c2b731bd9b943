package deltalog_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestNoCommitIsSentOnAHeadThatASlowGateHasLetGoStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		other := tt.Create(t, store, "id INT")
		var judged []string
		sent := 0
		counting := &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
			if strings.HasSuffix(name, ".json") {
				sent++
			}
			return store.Create(ctx, name, data)
		}}
		gate := func(_ context.Context, proposed, previous *deltalog.Snapshot) error {
			if judged = append(judged, strings.Join(tt.Read(t, proposed, ""), " ")); previous.Version() == 0 {
				tt.Append(t, other, "1")
			}
			time.Sleep(time.Minute)
			return nil
		}
		table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: counting, Gate: gate}))(t)
		defer func() { tt.OK(t, table.Close()) }()
		if done := tt.Append(t, table, "2"); done.Version != 2 || sent != 1 || !slices.Equal(judged, []string{"2", "1 2"}) {
			t.Errorf("version %d took %d requests, and the gate saw %q", done.Version, sent, judged)
		}
	})
}
