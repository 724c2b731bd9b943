package lake

import (
	"testing"
	"time"

	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAHandleThatIsAlwaysInUseIsStillReplaced(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	tt.Create(t, tt.Must(logstore.Local(dir+"/t"))(t), "id INT")
	tables := tt.Must(InFolder(ctx, dir, Options{}))(t)
	old := tt.Must(tables.Use(ctx, "t"))(t)
	old.opened = time.Now().Add(-2 * maxAge)
	fresh := tt.Must(tables.Use(ctx, "t"))(t)
	if fresh == old {
		t.Fatal("the old handle is given out again")
	}
	tt.Append(t, old.Table, "1")
	old.Release()
	tables.handles.closing.Wait()
	if _, err := old.Append(ctx, tt.Rows(t, "id INT", "2"), nil); err == nil {
		t.Error("the old handle is open after its last use")
	}
	fresh.Release()
	again := tt.Must(tables.Use(ctx, "t"))(t)
	if again != fresh {
		t.Error("the new handle went with the old one")
	}
	again.Release()
	tt.OK(t, tables.Close(ctx))
}
