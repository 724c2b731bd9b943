package doctor

import (
	"context"
	"fmt"

	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
)

// checkSpelling finds the properties whose values other engines may not parse.
func (e *exam) checkSpelling(ctx context.Context, latest *state.Snapshot) error {
	mended := map[string]string{}
	for _, key := range latest.Misspelt() {
		mended[key] = latest.SpellValue(key, latest.Properties[key])
		e.Findings = append(e.Findings, Finding{
			Problem: fmt.Sprintf("the property %s is %q, which other engines may ignore; they all read %q", key, latest.Properties[key], mended[key]),
			Command: []string{"doctor", "--repair"}, Repaired: e.Repair,
		})
	}
	if len(mended) == 0 || !e.Repair {
		return nil
	}
	tx, err := (*engine.Table)(e.table).Committer().BeginLatest(ctx, false)
	if err != nil {
		return err
	}
	tx.Table = tx.Table.Respelt()
	tx.Operation, tx.Parameters["properties"] = "SET TBLPROPERTIES", commit.Parameter(mended)
	_, err = tx.Commit(ctx)
	return err
}
