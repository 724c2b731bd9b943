package alter

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/storeio/owner"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

const (
	filesPerTask = 16
	hiveNull     = "__HIVE_DEFAULT_PARTITION__"
)

// planConversion lists the files and settles their partition values. It opens only the first.
func planConversion(ctx context.Context, store logstore.Store, given schema.Schema) (*conversionPlan, error) {
	files, err := listParquet(ctx, store)
	if err != nil {
		return nil, err
	}
	names, err := readDirectories(files)
	if err != nil {
		return nil, err
	}
	first := sync.OnceValues(func() (*parquetio.File, error) {
		return storeio.OpenParquet(ctx, store, files[0].Name, files[0].Size, parquetio.NoMapping, nil)
	})
	plan := &conversionPlan{Files: len(files)}
	for _, name := range names {
		column := schema.Field{Name: name, Nullable: true}
		if i := given.Index(name); i >= 0 {
			column.Type, column.Nullable = given[i].Type, given[i].Nullable
		} else if file, err := first(); err != nil {
			return nil, unreadable(ctx, files[0].Name, err)
		} else {
			column.Type = inferPartitionType(name, files, file.DeclaredType(name))
		}
		if err := respellPartition(column, files); err != nil {
			return nil, err
		}
		plan.Partitions = append(plan.Partitions, column)
	}
	for _, column := range given {
		if plan.Partitions.Index(column.Name) < 0 {
			return nil, fmt.Errorf("cannot partition by %s: %s is in no directory named %s=VALUE", column.Name, files[0].Name, column.Name)
		}
	}
	for some := range slices.Chunk(files, filesPerTask) {
		plan.Tasks = append(plan.Tasks, conversionTask{Files: some})
	}
	return plan, nil
}

func listParquet(ctx context.Context, store logstore.Store) (files []plannedFile, err error) {
	for object, err := range store.List(ctx, logstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		// Some of another table's files may hold rows that it has deleted.
		if inner, _, found := strings.Cut(object.Name, "/_delta_log/"); found && !datafile.IsHidden(inner, true) {
			return nil, fmt.Errorf("%s is a Delta table of its own: move it out of the directory", inner)
		}
		if err := checkNoOtherLog(object.Name); err != nil {
			return nil, err
		}
		if datafile.IsHidden(object.Name, false) {
			continue
		}
		if !utf8.ValidString(object.Name) {
			return nil, fmt.Errorf("the name %q is not UTF-8", object.Name)
		}
		files = append(files, plannedFile{Name: object.Name, Size: object.Size, Modified: object.ModTime.UnixMilli()})
	}
	if paths := storeio.NewResolver(store, nil); paths.OnDisk() {
		if err := checkNoLinkedDir(ctx, store, paths, ""); err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("there are no Parquet files in %s", store.URL())
	}
	slices.SortFunc(files, func(a, b plannedFile) int { return strings.Compare(a.Name, b.Name) })
	return files, checkNotKept(ctx, store, files[0].Name)
}

// checkNotKept refuses a directory that is all or a part of a table. Whether it is a Delta table itself is known already.
func checkNotKept(ctx context.Context, store logstore.Store, file string) error {
	keepers := owner.New(store)
	table, err := keepers.Of(ctx, file)
	if table == nil || table.IsDelta() && keepers.IsRoot(table) {
		return err
	}
	return table.Refusal()
}

// checkNoLinkedDir refuses a link to a directory, whose files a recursive listing leaves out.
func checkNoLinkedDir(ctx context.Context, store logstore.Store, paths *storeio.Resolver, dir string) error {
	for object, err := range store.List(ctx, logstore.ListOptions{Dir: dir}) {
		switch {
		case err != nil || datafile.IsHidden(object.Name, object.IsDir):
		case !object.IsDir:
			if strings.HasSuffix(object.Name, ".parquet") && paths.BehindLink(object.Name) {
				err = fmt.Errorf("%s is a link to a file outside, which the table could not read: move or copy the file here", object.Name)
			}
		case paths.BehindLink(object.Name):
			err = fmt.Errorf("%s is a link to a directory, whose rows the table would lack: move the files here, or remove the link", object.Name)
		default:
			err = checkNoLinkedDir(ctx, store, paths, object.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNoOtherLog refuses a file of a log that leaves out some of the Parquet files around it.
func checkNoOtherLog(name string) error {
	if strings.HasPrefix(name, datafile.ChangeDir+"/") || datafile.IsVector(name) {
		return fmt.Errorf("%s belongs to a Delta table that has lost its log, and only that says which rows count: put the log back", name)
	}
	for log, owner := range map[string]string{"_spark_metadata/": "a Spark stream", ".hoodie/": "a Hudi table"} {
		if parent, _, found := strings.Cut("/"+name, "/"+log); found && !datafile.IsHidden(parent, true) {
			return fmt.Errorf("%s is the log of %s, and only it says which files count: copy the rows with an engine that reads it",
				name[:len(parent)]+log, owner)
		}
	}
	return nil
}

// readDirectories gives each file its partition values, and returns the columns' names.
func readDirectories(files []plannedFile) (columns []string, err error) {
	for i := range files {
		file, names := &files[i], []string(nil)
		file.Partitions = actions.PartitionValues{}
		segments := strings.Split(file.Name, "/")
		for _, directory := range segments[:len(segments)-1] {
			name, value, ok := strings.Cut(directory, "=")
			if !ok || name == "" {
				return nil, fmt.Errorf("%s is in the directory %s, which is not named COLUMN=VALUE", file.Name, directory)
			}
			if value == hiveNull {
				value = ""
			}
			name = unescapeHive(name)
			names, file.Partitions[name] = append(names, name), unescapeHive(value)
		}
		if i == 0 {
			columns = names
		} else if !slices.Equal(names, columns) {
			return nil, fmt.Errorf("the layout is uneven: %s is partitioned by (%s), but %s by (%s)",
				files[0].Name, strings.Join(columns, ", "), file.Name, strings.Join(names, ", "))
		}
	}
	return columns, nil
}

var hiveEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// unescapeHive leaves a percent sign that starts no escape as it is.
func unescapeHive(text string) string {
	return hiveEscape.ReplaceAllStringFunc(text, storeio.DecodePath)
}

// inferPartitionType returns the type that the writer declared, if that holds the values. Otherwise
// it is one that spells every value as its directory does, so 007 stays text.
func inferPartitionType(column string, files []plannedFile, declared schema.Type) schema.Type {
	texts := map[string]bool{}
	for _, file := range files {
		texts[file.Partitions[column]] = true
	}
	delete(texts, "")
	isUnfit := func(text string) bool {
		_, err := spellPartition(declared, text)
		return err != nil
	}
	if declared.Kind != schema.Void && declared.Kind.IsScalar() && !slices.ContainsFunc(slices.Collect(maps.Keys(texts)), isUnfit) {
		return declared
	}
	for _, kind := range []schema.Kind{schema.Long, schema.Date, schema.Boolean} {
		fits := len(texts) > 0
		for text := range texts {
			spelt, err := spellPartition(schema.Type{Kind: kind}, text)
			fits = fits && err == nil && spelt == text
		}
		if fits {
			return schema.Type{Kind: kind}
		}
	}
	return schema.Type{Kind: schema.String}
}

func spellPartition(t schema.Type, text string) (string, error) {
	value, err := values.ParsePartition(t, text)
	if err != nil {
		return "", err
	}
	if values.InWritersZone(t, text) {
		t.Kind = schema.TimestampNTZ // a zone would move it for readers outside UTC
	}
	return values.FormatPartition(t, value)
}

// respellPartition writes a column's values as the protocol does.
func respellPartition(column schema.Field, files []plannedFile) error {
	for _, file := range files {
		spelt, err := spellPartition(column.Type, file.Partitions[column.Name])
		if err != nil {
			return fmt.Errorf("the partition column %s of %s: %w", column.Name, file.Name, err)
		}
		if spelt == "" && !column.Nullable {
			return fmt.Errorf("the partition column %s is NOT NULL, but is null for %s", column.Name, file.Name)
		}
		file.Partitions[column.Name] = spelt
	}
	return nil
}
