package alter

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/stats"
)

// run reads the task's files, or only their footers.
func (t conversionTask) run(ctx context.Context, store logstore.Store, opts *ConvertOptions) (done convertedTask, err error) {
	for _, planned := range t.Files {
		file, err := storeio.OpenParquet(ctx, store, planned.Name, planned.Size, parquetio.NoMapping, nil)
		if err != nil {
			return done, unreadable(ctx, planned.Name, err)
		}
		columns, err := file.Schema()
		if err == nil {
			err = columns.Validate()
		}
		if err != nil {
			return done, fmt.Errorf("%s: %w", planned.Name, err)
		}
		// A partition column's value is the directory's, even if the file holds one too.
		for name := range planned.Partitions {
			if i := columns.Index(name); i >= 0 {
				columns = slices.Delete(columns, i, i+1)
			}
		}
		if len(columns) > 1 {
			columns = slices.DeleteFunc(columns, file.Pandas().IsRowNumber)
		}
		if index, found := file.Pandas().NamedRange(); found && columns.Index(index.Name) < 0 {
			return done, fmt.Errorf("%s: pandas has not stored its index %q in the file: append the files, which adds it", planned.Name, index.Name)
		}
		if hasNanos, err := checkTimes(file, columns, opts.TruncateTimes); err != nil {
			return done, fmt.Errorf("%s: %w", planned.Name, err)
		} else if hasNanos {
			done.WithNanos = append(done.WithNanos, storeio.EncodePath(planned.Name))
		}
		if done.Columns, err = mergeFileColumns(done.Columns, columns); err != nil {
			return done, fmt.Errorf("%s does not fit the files before it: %w", planned.Name, err)
		}
		if !opts.FootersOnly {
			if err := file.Verify(ctx, columns); err != nil {
				return done, unreadable(ctx, planned.Name, err)
			}
		}
		done.Rows += file.NumRows()
		done.Adds = append(done.Adds, &actions.Add{
			Path: storeio.EncodePath(planned.Name), PartitionValues: planned.Partitions, Size: planned.Size,
			ModificationTime: planned.Modified, DataChange: true, Stats: footerStatistics(file, columns),
		})
	}
	return done, nil
}

func unreadable(ctx context.Context, name string, err error) error {
	if storeio.IsOutage(err) || ctx.Err() != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return fmt.Errorf("%s cannot be read as Parquet; move it away, or start its name with _: %w", name, err)
}

func footerStatistics(file *parquetio.File, columns schema.Schema) string {
	table, found := &meta.Table{Schema: columns}, stats.File{NumRecords: file.NumRows()}
	for _, path := range table.StatsPaths(nil) {
		found.Columns = append(found.Columns, footerColumn(file, path))
	}
	return found.Encode(int(table.Properties.Int(property.StringPrefix)))
}

// footerColumn sums up the row groups. What one of them does not know, the file does not.
func footerColumn(file *parquetio.File, path []schema.Field) stats.Column {
	column := stats.Column{Path: schema.Schema(path).Names(), Type: path[len(path)-1].Type}
	bounded := meta.HasBounds(column.Type)
	for group := range file.NumRowGroups() {
		found := file.Stats(group, path)
		if found.Nulls < 0 || column.NullCount == stats.Unknown {
			column.NullCount = stats.Unknown
		} else {
			column.NullCount += found.Nulls
		}
		if found.Nulls == file.GroupRows(group) {
			continue
		}
		if bounded = bounded && found.Min != nil && found.Max != nil && !found.HasNaN; !bounded {
			column.Min, column.Max = nil, nil
			continue
		}
		if column.Min == nil || values.Compare(found.Min, column.Min) < 0 {
			column.Min = found.Min
		}
		if column.Max == nil || values.Compare(found.Max, column.Max) > 0 {
			column.Max = found.Max
		}
	}
	return column
}

// mergeFileColumns returns nullable columns that hold those of both schemas.
func mergeFileColumns(known, found schema.Schema) (_ schema.Schema, err error) {
	merged := slices.Clone(known)
	for _, field := range found {
		i := merged.Index(field.Name)
		if i < 0 {
			i, merged = len(merged), append(merged, schema.Field{Name: field.Name, Nullable: true})
		} else if other := merged[i].Name; other != field.Name {
			return nil, fmt.Errorf("column %s is spelt %s in another file, and engines that heed letter case would read nulls: "+
				"append the files to a new table, which gives them one spelling", schema.QuoteName(field.Name), schema.QuoteName(other))
		}
		if merged[i].Type, err = mergeFileType(merged[i].Type, field.Type); err != nil {
			return nil, fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
	}
	return merged, nil
}

// mergeFileType widens only among the integers that Parquet stores alike, as
// other engines read no other mixture without the type widening feature.
func mergeFileType(known, found schema.Type) (_ schema.Type, err error) {
	isInt32 := func(t schema.Type) bool { return t.Kind >= schema.Byte && t.Kind <= schema.Integer }
	if known.Kind == schema.Void && found.Kind == schema.Struct {
		known.Kind = schema.Struct
	} else if known.Kind == schema.Void && found.Elem != nil {
		known = schema.Type{Kind: found.Kind, Key: found.Key, Elem: &schema.Type{}, ContainsNull: true}
	}
	switch {
	case found.Kind == schema.Void:
		return known, nil
	case known.Kind == schema.Void:
		return found, nil
	case isInt32(known) && isInt32(found):
		return schema.Type{Kind: max(known.Kind, found.Kind)}, nil
	case known.Kind == schema.Struct && found.Kind == schema.Struct:
		known.Fields, err = mergeFileColumns(known.Fields, found.Fields)
		return known, err
	case known.Kind == found.Kind && known.Elem != nil && (known.Key == nil || known.Key.Equal(*found.Key)):
		element, err := mergeFileType(*known.Elem, *found.Elem)
		known.Elem = &element
		return known, err
	case known.Equal(found):
		return known, nil
	}
	return known, fmt.Errorf("it is %s there and %s in another file", found, known)
}
