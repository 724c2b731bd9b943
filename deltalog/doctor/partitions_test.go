package doctor_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/doctor"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAFileWithAnotherPartitioningsValuesIsDamage(t *testing.T) {
	store := logstore.Memory()
	definition := deltalog.Definition{Schema: tt.Schema(t, "id INT, d DATE"), PartitionBy: []string{"year(d)"}}
	table := tt.Must(deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: store}))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, d DATE", `1,"2025-03-01"`, "2,null"), nil))(t)
	tt.Must(table.Checkpoint(t.Context()))(t)
	if report := tt.Must(doctor.Check(t.Context(), table, nil))(t); report.Damaged() {
		t.Fatalf("%+v", report.Findings)
	}
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, d DATE", `3,"2025-03-01"`), nil))(t)
	tt.OK(t, table.Close())
	tt.Respell(t, store, 2, `"d_year":`, `"d_month":`)
	report := tt.Must(doctor.Check(t.Context(), tt.Open(t, store), nil))(t)
	if !report.Damaged() || !strings.Contains(report.Findings[0].Problem, "no value for the partition column d_year") {
		t.Fatalf("%+v", report.Findings)
	}
}
