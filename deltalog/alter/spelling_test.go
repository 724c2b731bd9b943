package alter_test

import (
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/doctor"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func wantProperty(t *testing.T, table *deltalog.Table, key, want string) {
	t.Helper()
	if got := tt.Latest(t, table).Metadata().Configuration[key]; got != want {
		t.Errorf("%s is %q, not %q", key, got, want)
	}
}

func TestPropertiesAreStoredAsEveryEngineParsesThem(t *testing.T) {
	table := create(t, "id INT, `a b` INT", "delta.columnMapping.mode=Name", "delta.dataSkippingStatsColumns=ID, a b")
	apply(t, table, set("delta.appendOnly", "TRUE"))
	wantProperty(t, table, "delta.columnMapping.mode", "name")
	wantProperty(t, table, "delta.appendOnly", "true")
	wantProperty(t, table, "delta.dataSkippingStatsColumns", "id,`a b`")
}

func TestEveryWriteOfMetadataMendsItsSpelling(t *testing.T) {
	for name, write := range map[string]func(*testing.T, *deltalog.Table) *deltalog.Table{
		"alter": func(t *testing.T, table *deltalog.Table) *deltalog.Table {
			apply(t, table, alter.SetComment("x"))
			return table
		},
		"identity values": func(t *testing.T, table *deltalog.Table) *deltalog.Table {
			tt.Must(table.Append(t.Context(), tt.Rows(t, "n INT", "1"), nil))(t)
			return table
		},
		"restore": func(t *testing.T, table *deltalog.Table) *deltalog.Table {
			first := tt.Latest(t, table)
			apply(t, table, alter.SetComment("x"))
			tt.Must(alter.Restore(t.Context(), table, first, nil))(t)
			return table
		},
		"clone": func(t *testing.T, table *deltalog.Table) *deltalog.Table {
			store := logstore.Memory()
			tt.Must(alter.Clone(t.Context(), tt.Latest(t, table), "", &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: store}}))(t)
			return tt.Open(t, store)
		},
		"doctor": func(t *testing.T, table *deltalog.Table) *deltalog.Table {
			report := tt.Must(doctor.Check(t.Context(), table, &doctor.Options{}))(t)
			if len(report.Findings) != 1 || report.Findings[0].Repaired || tt.Latest(t, table).Version() != 0 {
				t.Fatalf("%+v", report)
			}
			tt.Must(doctor.Check(t.Context(), table, &doctor.Options{Repair: true}))(t)
			return table
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := tt.Must(logstore.Local(t.TempDir()))(t)
			tt.OK(t, tt.Create(t, store, "id BIGINT GENERATED ALWAYS AS IDENTITY, n INT", "delta.columnMapping.mode=name").Close())
			tt.Respell(t, store, 0, `mode":"name"`, `mode":"Name"`)
			wantProperty(t, write(t, tt.Open(t, store)), "delta.columnMapping.mode", "name")
		})
	}
}
