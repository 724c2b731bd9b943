package exec_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/query/exec"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestWhatIsNotNeededIsNotRead(t *testing.T) {
	c := shop(t)
	days := tt.Create(t, logstore.Memory(), "id INT, day INT, x DOUBLE", "day", "delta.enableDeletionVectors=true")
	tt.Append(t, days, "1,1,1.5", "2,1,0.5", "3,2,9", "4,2,2", "5,3,3", "6,null,4")
	c.put(t, "days", days)
	tt.Must(dml.Delete(t.Context(), days, deltalog.SQL("id = 1"), nil))(t)
	c.put(t, "edited", days)
	for _, test := range []struct{ sql, want, explained string }{
		{"SELECT id FROM (SELECT id, day + 0 AS d FROM days) WHERE d = 3", "5", "files read: 1 of 4"},
		{"SELECT id FROM days WHERE id = (SELECT max(id) FROM o)", "5", "files read: 1 of 4"},
		{"SELECT days.id FROM days JOIN o ON day = o.id WHERE total = 1.25", "5", "files read: 1 of 4"},
		{"SELECT sum(id) FROM days WHERE id IN (SELECT id FROM o WHERE cust = 10)", "3", "files read: 1 of 4"},
		{"SELECT count(*), min(id), max(day), count(day) FROM days", "6,1,3,5", "files read: 0 of 4"},
		{"SELECT count(*), max(id) FROM days WHERE id > 1", "5,6", "files read: 1 of 4"},
		{"SELECT count(*) FROM edited", "5", "files read: 0 of 4"},
		{"SELECT min(id) FROM edited", "2", "files read: 1 of 4"},
		{"SELECT max(x) FROM days", "9.0", "files read: 4 of 4"},
		{"SELECT name FROM c WHERE cust = 10", `"ann"`, "Scan c [name] WHERE cust = 10"},
	} {
		rows, explained, err := c.run(t.Context(), test.sql, exec.Options{})
		if err != nil || strings.Join(rows, " ") != test.want || !strings.Contains(explained, test.explained) {
			t.Errorf("%s gave %v, %v:\n%s", test.sql, rows, err, explained)
		}
	}
}
