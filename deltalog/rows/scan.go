package rows

import (
	"context"
	"fmt"
	"iter"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/sql/expr"
)

// Scan yields the matching rows, reading only T's columns: opts.Columns and opts.Exclude
// must be empty. Names match in any letter case. A number may be read into a field of
// another width if it fits. Each item is the caller's own. An error ends the sequence.
//
// A field whose column the version lacks keeps its zero value, if the table has gained
// the column since, or if the field can be nil and does not look like a misspelling.
func Scan[T any](ctx context.Context, snapshot *deltalog.Snapshot, opts *deltalog.ScanOptions) iter.Seq2[T, error] {
	return parallel.Generate(func(yield func(T) bool) error { return scan(ctx, snapshot, opts, yield) })
}

// Decode is Scan for rows that are already being read, such as those of a change
// feed. It ignores columns that T lacks, and releases the scanner when it ends.
func Decode[T any](scanner *deltalog.Scanner) iter.Seq2[T, error] {
	return parallel.Generate(func(yield func(T) bool) error {
		defer scanner.Release()
		root, err := layoutOf[T](scanner.Columns(), (*engine.Scanner)(scanner).NewestColumns)
		if err != nil {
			return err
		}
		return decodeAll(root, scanner, yield)
	})
}

func scan[T any](ctx context.Context, snapshot *deltalog.Snapshot, opts *deltalog.ScanOptions, yield func(T) bool) error {
	version := (*engine.Snapshot)(snapshot)
	root, err := layoutOf[T](version.Selectable(), func() (schema.Schema, error) { return version.NewestColumns(ctx) })
	if err != nil {
		return err
	}
	var options deltalog.ScanOptions
	if opts != nil {
		options = *opts
	}
	if len(options.Columns)+len(options.Exclude) > 0 {
		return fmt.Errorf("the fields of %s choose the columns: leave ScanOptions.Columns empty, and Exclude too", root.goType)
	}
	options.Columns = root.paths("")
	scanner, err := snapshot.Scan(ctx, &options)
	if err != nil {
		return err
	}
	defer scanner.Release()
	return decodeAll(root, scanner, yield)
}

// layoutOf fits T to the columns that it is to be read from.
func layoutOf[T any](columns schema.Schema, newest func() (schema.Schema, error)) (*layout, error) {
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	root := p.root.lay(tablePlace(columns), reading, nil)
	if err := write.CheckWithheld(p.arrangementOf(root).schema, columns); err != nil {
		return nil, err
	}
	return root, root.checkMissing(newest)
}

// paths names the columns, and members of struct columns, that a struct needs.
func (l *layout) paths(prefix string) (paths []string) {
	for i, child := range l.children {
		for child.via == viaPointer || child.via == viaWrapper {
			child = child.children[0]
		}
		path := prefix + expr.Quote(l.typ.Fields[i].Name)
		if child.members != nil && child.findsSome() {
			paths = append(paths, child.paths(path+".")...)
		} else if child.at.typ != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func decodeAll[T any](root *layout, scanner *deltalog.Scanner, yield func(T) bool) error {
	// A type that does not match is an error even if no row does.
	if _, err := decodeBatch[T](root, array.NewRecordBuilder(memory.DefaultAllocator, scanner.Schema()).NewRecordBatch()); err != nil {
		return err
	}
	(*engine.Scanner)(scanner).ReuseMemory()
	for before := 0; scanner.Next(); {
		items, err := decodeBatch[T](root, scanner.RecordBatch())
		for _, item := range items {
			if !yield(item) {
				return nil
			}
		}
		if err != nil {
			return write.NameRow(err, before)
		}
		before += len(items)
	}
	return scanner.Err()
}

// decodeBatch returns the rows before the first that fails.
func decodeBatch[T any](root *layout, batch arrow.RecordBatch) (_ []T, err error) {
	defer errs.Recover(&err)
	read, err := root.decoder(array.RecordToStructArray(batch))
	if err != nil {
		return nil, err
	}
	items := make([]T, batch.NumRows())
	all := reflect.ValueOf(items)
	for i := range items {
		target := all.Index(i)
		if target.Kind() == reflect.Pointer {
			target.Set(reflect.New(root.goType))
			target = target.Elem()
		}
		if err := read(i, target); err != nil {
			return items[:i], errs.AtRow(i, err)
		}
	}
	return items, nil
}
