package input_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestInputWithoutColumnsLeavesOutThoseThatFillThemselves(t *testing.T) {
	const identity = "id BIGINT GENERATED ALWAYS AS IDENTITY"
	for _, c := range []struct {
		ddl, text string
		rows      []string
	}{
		{identity + ", n INT", "", nil},
		{identity, "", nil},
		{identity + ", n INT, d INT DEFAULT 4", "{}\n", []string{"1,null,4"}},
	} {
		table := tt.Create(t, logstore.Memory(), c.ddl)
		rows := tt.Must(input.Open(t.Context(), []string{"-"}, input.Options{Table: tt.Latest(t, table).Schema(), Stdin: strings.NewReader(c.text)}))(t)
		tt.Must(table.Append(t.Context(), rows, nil))(t)
		rows.Close()
		tt.Holds(t, table, c.rows...)
	}
}
