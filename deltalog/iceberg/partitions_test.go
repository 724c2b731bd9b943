package iceberg

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestNamesAreEscapedForAvro(t *testing.T) {
	for name, want := range map[string]string{"day_1": "day_1", "9a": "_9a", "a.b c": "a_x2Eb_x20c", "é😀": "_xE9_xD83D_xDE00"} {
		tt.Same(t, []string{avroName(name)}, want)
	}
}

func TestAnotherSpecTakesNewIDs(t *testing.T) {
	previous := &metadata{SpecID: 3, LastPartitionID: 1004, Specs: []partitionSpec{{3, []partitionField{{"p", "identity", 2, 1001}}}}}
	p, q := partitionField{"p", "identity", 2, 0}, partitionField{"q", "identity", 3, 0}
	for want, spec := range map[string][]partitionField{
		"{3 [{p identity 2 1001}]} 1004":                     {p},
		"{4 [{q identity 3 1005} {p identity 2 1001}]} 1005": {q, p},
		"{4 []} 1004": {},
	} {
		tt.Same(t, []string{fmt.Sprint(previous.nextSpec(&layout{spec: spec}))}, want)
	}
}

func TestManifestsFollowARenamedPartitionColumn(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, p INT", "p", "delta.enableIcebergCompatV2=true", property.UniversalFormats+"=iceberg")
	tt.Append(t, table, "1,2")
	syncNow(t, store)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.RenameColumn("p", "a b")}, nil))(t)
	tt.OK(t, table.Close())
	m := tt.Must(readCurrent(t.Context(), store))(t)
	only := tt.Must(readAvro[manifest](t.Context(), store, m.Snapshots[0].ManifestList))(t)[0]
	data := tt.Must(logstore.ReadAll(t.Context(), store, nameOf(only.Path)))(t)
	if m.SpecID != 1 || only.SpecID != 1 || !bytes.Contains(data, []byte(`"field-id":1000,"name":"a_x20b"`)) {
		t.Errorf("spec %d, and a manifest of spec %d: %q", m.SpecID, only.SpecID, data)
	}
}
