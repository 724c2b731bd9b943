package alter_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const withIdentity = "id BIGINT GENERATED ALWAYS AS IDENTITY, n INT"

// raced returns a table whose next commits each lose to a rival's.
func raced(t *testing.T, ddl string, times int, rival func(*deltalog.Table)) (*deltalog.Table, logstore.Store) {
	store := logstore.Memory()
	other := tt.Create(t, store, ddl)
	return tt.Open(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if strings.HasSuffix(name, ".json") && times > 0 {
			times--
			rival(other)
		}
		return store.Create(ctx, name, data)
	}}), store
}

func appendN(t *testing.T, n string) func(*deltalog.Table) {
	return func(table *deltalog.Table) { tt.Must(table.Append(t.Context(), tt.Rows(t, "n INT", n), nil))(t) }
}

func TestApplyOutlastsAppendsThatMoveAnIdentityMark(t *testing.T) {
	table, store := raced(t, withIdentity, 4, appendN(t, "5"))
	result := tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.SetComment("c")}, &alter.Options{UserMetadata: "why"}))(t)
	appendN(t, "6")(table)
	tt.Holds(t, table, "1,5", "2,5", "3,5", "4,5", "5,6")
	var note string
	tt.Actions(t, store, result.Version)[0].CommitInfo.Lookup("userMetadata", &note)
	tt.Same(t, []string{note, tt.Latest(t, table).Metadata().Description}, "why", "c")
}

func TestApplyReportsTheRacesThatItLoses(t *testing.T) {
	for name, c := range map[string]struct {
		ddl   string
		times int
		rival func(*deltalog.Table)
		kind  conflict.Kind
	}{
		"endless appends":    {withIdentity, 100, appendN(t, "1"), conflict.MetadataChanged},
		"another alteration": {withIdentity, 1, func(other *deltalog.Table) { apply(t, other, set("owner", "b")) }, conflict.MetadataChanged},
		"unchecked rows":     {"n INT", 1, appendN(t, "-1"), conflict.ConcurrentAppend},
	} {
		table, _ := raced(t, c.ddl, c.times, c.rival)
		_, err := alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("k", "n > 0")}, nil)
		if lost, ok := errors.AsType[*conflict.Error](err); !ok || lost.Kind != c.kind {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARerunChecksTheRowsThatArrived(t *testing.T) {
	table, _ := raced(t, withIdentity, 1, appendN(t, "-1"))
	_, err := alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("k", "n > 0")}, nil)
	tt.Fails(t, err, "rows do not allow")
}
