package alter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestRestoreAsksForTheDroppedFeaturesThatItNeeds(t *testing.T) {
	for _, c := range []struct {
		feature, setting string
		version          int64
	}{
		{"checkConstraints", "delta.constraints.k=id >= 0", 1},
		{"deletionVectors", "delta.enableDeletionVectors=true", 3}, // only its file needs it
	} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id BIGINT", c.setting)
		tt.Append(t, table, tt.Numbers(0, 10)...)
		deleteRowsWhere(t, table, "id = 3")
		apply(t, table, alter.UnsetProperties(strings.Split(c.setting, "=")[0]))
		deleteRowsWhere(t, table, "true")
		tt.Put(t, store, logfile.CommitName(5), `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`)
		tt.OK(t, restoreTo(t, table, 4))
		tt.Same(t, []string{fmt.Sprint(tt.Latest(t, table).Protocol().MinWriterVersion)}, "2")

		tt.Fails(t, restoreTo(t, table, c.version), "delta.feature."+c.feature+"=supported")
		apply(t, table, set("delta.feature."+c.feature, "supported"))
		tt.OK(t, restoreTo(t, table, c.version))
	}
}
