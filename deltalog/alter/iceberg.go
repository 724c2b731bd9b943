package alter

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
)

// fitFilesToIceberg finds the files that Iceberg readers would get wrong, when the
// table is opened to those. It refuses the change, or rewrites them if asked to.
func (a *alteration) fitFilesToIceberg(ctx context.Context) error {
	before, after := a.tx.Read.Table, a.tx.Table
	if err := after.CheckFormats(before); err != nil {
		return err
	}
	switchedOn := after.IcebergCompat() != before.IcebergCompat() || after.SharedWithIceberg() && !before.SharedWithIceberg()
	if a.rewrites && after.IcebergCompat() == 0 {
		return fmt.Errorf("files are rewritten only for Iceberg compatibility, and the table does not have %s=true", property.IcebergCompatV2)
	}
	if after.IcebergCompat() == 0 || !switchedOn && !a.rewrites {
		return nil
	}
	files, err := a.files(ctx, func(*actions.Add) bool { return true })
	if err != nil {
		return err
	}
	obstacles := make([]error, len(files))
	err = parallel.Each(ctx, storeio.Workers(a.tx.Read.Log.Store), len(files), func(ctx context.Context, i int) (err error) {
		obstacles[i], err = a.icebergObstacle(ctx, files[i])
		return err
	})
	if err != nil {
		return err
	}
	var unfit []*actions.Add
	for i, obstacle := range obstacles {
		if obstacle != nil {
			unfit = append(unfit, files[i])
		}
	}
	if len(unfit) == 0 || a.rewrites {
		return rewrite.Anew(ctx, a.tx, unfit)
	}
	return fmt.Errorf("%d of the table's %d files are not fit for Iceberg readers: %w; to rewrite those in the same commit, give --rewrite (Options.Rewrite)",
		len(unfit), len(files), obstacles[slices.Index(files, unfit[0])])
}

// icebergObstacle returns what is wrong with a file for Iceberg, apart from a failure to find out.
func (a *alteration) icebergObstacle(ctx context.Context, add *actions.Add) (obstacle, err error) {
	table := a.tx.Table
	if obstacle = table.CheckIcebergFile(add); obstacle != nil {
		return obstacle, nil
	}
	file, err := scan.OpenFooter(ctx, a.tx.Read.Log, add, table.Mapping)
	if err != nil {
		return nil, err
	}
	if obstacle = file.CheckIceberg(table.Schema); obstacle != nil {
		return fmt.Errorf("%s: %w", redact.URL(add.Path), obstacle), nil
	}
	// Iceberg takes a partition column from the file, and Delta from the log.
	for _, position := range table.Partitions {
		field := table.Schema[position]
		value, err := table.PartitionValue(field, add.PartitionValues)
		if err != nil {
			return nil, err
		}
		if holds, err := holdsOnly(ctx, file, field, value); err != nil {
			return nil, fmt.Errorf("read %s: %w", redact.URL(add.Path), err)
		} else if !holds {
			return fmt.Errorf("%s does not hold the partition column %s with the value that the log gives it",
				redact.URL(add.Path), schema.QuoteName(field.Name)), nil
		}
	}
	return nil, nil
}

func holdsOnly(ctx context.Context, file *parquetio.File, field schema.Field, value any) (bool, error) {
	field.Nullable = true
	for columns, err := range file.Batches(ctx, schema.Schema{field}) {
		if err != nil {
			return false, err
		}
		for row := range columns[0].Len() {
			if values.Compare(values.At(columns[0], row), value) != 0 {
				return false, nil
			}
		}
	}
	return true, nil
}

// keepIcebergView keeps a restore from leaving Iceberg readers with the rows from before it.
func keepIcebergView(current, target *meta.Table, restored property.Map) error {
	switch {
	case !current.SharedWithIceberg() || target.SharedWithIceberg():
		return nil
	case target.IcebergCompat() == 2:
		restored[property.UniversalFormats] = current.Properties[property.UniversalFormats]
		return nil
	}
	return fmt.Errorf("it lacks %s, so Iceberg readers would go on seeing the present rows: unset %s first, and set both again afterwards",
		property.IcebergCompatV2, property.UniversalFormats)
}
