package access_test

import (
	"testing"

	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestAGrantReachesOnlyItsLevelAndNames(t *testing.T) {
	for _, c := range []struct {
		grant string
		level access.Level
		table string
		want  bool
	}{
		{"read:sales.*", access.Read, "sales.orders", true}, {"read:sales.*", access.Read, "sales.eu.orders", true},
		{"read:sales.*", access.Read, "salesforce.leads", false}, {"read:sales.*", access.Read, "Sales.orders", false},
		{"read:sales.orders", access.Read, "sales.orders2", false}, {"read:*", access.Write, "t", false},
		{"write:*", access.Read, "t", false}, {"admin:t", access.Write, "t", true},
		{"admin:sales.*", access.Admin, access.Everything, false}, {"admin:*", access.Admin, access.Everything, true},
	} {
		keeper := &access.Keeper{Folder: access.Folder(t.TempDir())}
		secret := tt.Must(keeper.Folder.Create(t.Context(), "t", []access.Grant{tt.Must(access.ParseGrant(c.grant))(t)}))(t)
		if got := tt.Must(keeper.Caller(secret))(t).May(c.level, c.table); got != c.want {
			t.Errorf("%s for %s on %s: %t", c.grant, c.level, c.table, got)
		}
	}
	for _, text := range []string{"read", "read:", "sales.*", "all:*", "read:a,b", "read: a", "read:a.?", "read:sales/orders"} {
		if _, err := access.ParseGrant(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}
