package dml_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestChangesAroundTheBoundsOfAFileMeetTheirOwnRow(t *testing.T) {
	for kind, form := range map[string]string{
		"TINYINT": "%d", "BIGINT": "%d", "DOUBLE": "%d.5", "DECIMAL(30,1)": `"%d.5"`, "DATE": `"2025-01-0%d"`, "TIMESTAMP": `"2025-01-01T00:00:00.00%d500Z"`,
	} {
		for _, settings := range [][]string{nil, {"lsn"}, {"delta.columnMapping.mode=name"}, {"delta.dataSkippingNumIndexedCols=0"}} {
			t.Run(kind, func(t *testing.T) {
				ddl := "id INT, name STRING, lsn " + kind + ", part INT"
				table, row := tt.Create(t, logstore.Memory(), ddl, settings...), func(id int, name string, lsn, part int) string {
					return fmt.Sprintf("%d,%q,"+form+",%d", id, name, lsn, part)
				}
				var stored, changes, want []string
				for id := range 3 * 9 * 2 {
					own, sent, part := 3+id%3*2, 1+id/3%9, id/27*2
					stored, changes = append(stored, row(id, "old", own, 1)), append(changes, row(id, "new", sent, part))
					if sent > own || sent == own && part > 1 {
						want = append(want, changes[id])
					} else {
						want = append(want, stored[id])
					}
				}
				tt.Append(t, table, stored...)
				// A row without a sequence is older than its file's least.
				tt.Append(t, table, `100,"old",null,null`, row(101, "old", 5, 1))
				changes, want = append(changes, row(100, "new", 1, 1)), append(want, row(100, "new", 1, 1), row(101, "old", 5, 1))
				tt.Must(dml.ApplyChanges(t.Context(), table, tt.Rows(t, ddl, changes...), []string{"id"}, []string{"lsn", "part"}, nil))(t)
				expected := tt.Create(t, logstore.Memory(), ddl)
				tt.Append(t, expected, want...)
				tt.Holds(t, table, tt.Read(t, tt.Latest(t, expected), "")...)
			})
		}
	}
}
