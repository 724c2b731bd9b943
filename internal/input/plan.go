package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/input/split"
)

// planner works out one schema for all the sources, before any row is given out.
type planner struct {
	opts    Options
	names   *nameIndex // every column of the input, as first spelled
	text    *memberShapes
	typed   map[int][]typedColumn
	seen    *evidence
	sources []*source
}

// typedColumn is a column as one Parquet or Arrow file has it.
type typedColumn struct {
	source *source
	typ    schema.Type
}

func plan(ctx context.Context, sources []*source, opts Options, seen *evidence) (schema.Schema, error) {
	p := &planner{
		opts: opts, names: newNameIndex(nil), text: newMemberShapes(),
		typed: map[int][]typedColumn{}, seen: seen, sources: sources,
	}
	for _, s := range sources {
		err := p.inspect(ctx, s)
		if s.rest(); err != nil {
			return nil, s.blame(err)
		}
	}
	if err := opts.Replaces.checkShared(seen); err != nil {
		return nil, err
	}
	if len(p.names.names) == 0 {
		if len(opts.Table) == 0 {
			return nil, errors.New("the input is empty, so it gives the table no columns: name them with --schema")
		}
		return slices.DeleteFunc(slices.Clone(opts.Table[:len(opts.Table)-len(opts.TextTypes)]), fillsItself), nil
	}
	columns := make(schema.Schema, len(p.names.names))
	for i := range columns {
		columns[i] = p.column(i)
		for _, typed := range p.typed[i] {
			if !convertible(typed.typ, columns[i].Type) {
				return nil, typed.source.blame(p.mismatch(columns[i], typed.typ))
			}
		}
	}
	return columns, columns.Validate()
}

func (p *planner) mismatch(column schema.Field, found schema.Type) error {
	other := "the table"
	if p.opts.Table.Index(column.Name) < 0 || p.opts.TextTypes.Index(column.Name) >= 0 {
		other = "another file"
	}
	return fmt.Errorf("column %q is %s here, but %s in %s", column.Name, found, column.Type, other)
}

func (p *planner) inspect(ctx context.Context, s *source) (err error) {
	defer recoverDamage(&err)
	if err := s.detect(); err != nil {
		return err
	}
	if s.format.isText() {
		return p.inspectText(ctx, s)
	}
	file, err := openTyped(ctx, s)
	if err != nil {
		return err
	}
	p.seen.hasRows = true
	p.seen.declare(file.columns.Names())
	indexes, err := p.addNames(file.columns.Names())
	for position, i := range indexes {
		p.typed[i] = append(p.typed[i], typedColumn{s, file.columns[position].Type})
	}
	return err
}

// surveyRows are surveyed at least, and at a time, if the table settles every type.
const surveyRows = 10_000

// inspectText reads all of the text, unless the table settles every type.
func (p *planner) inspectText(ctx context.Context, s *source) error {
	records, err := s.splitter()
	if err != nil {
		return err
	}
	table := p.opts.Table
	infers := true
	if csv, ok := records.(*split.CSV); ok {
		if _, err := p.addNames(csv.Header()); err != nil {
			return fmt.Errorf("in the header: %w", err)
		}
		if s.dialect.Header == nil {
			p.seen.declare(csv.Header())
		}
		infers = slices.ContainsFunc(csv.Header(), func(name string) bool { return table.Index(name) < 0 })
	} else if len(table) > 0 && !p.opts.NewColumns && !slices.ContainsFunc(table, fillsItself) {
		if _, err := p.addNames(table.Names()); err != nil {
			return err
		}
		infers = false
	}
	// A bad record ends the survey, and the next pass meets it again.
	for rows := 1; ctx.Err() == nil; rows++ {
		record, err := records.Next()
		if err != nil {
			if infers && !errors.Is(err, io.EOF) {
				return err
			}
			break
		}
		p.seen.noteRecord(record, p.opts.Replaces)
		if s.habits.note(record, table); !infers && rows%surveyRows == 0 {
			if s.habits.settle(); !s.habits.inDoubt() {
				break
			}
		}
	}
	if s.habits.settle(); !infers {
		return ctx.Err()
	}
	s.habits.warnOfTypes()
	return p.inferText(ctx, s)
}

func (p *planner) inferText(ctx context.Context, s *source) error {
	records, err := s.splitter()
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			_, err := p.addNames(p.text.index.names)
			return err
		}
		if err != nil {
			return err
		}
		if err = s.habits.respellNew(record.Fields); err == nil {
			err = p.text.observe(record.Fields)
		}
		if err != nil {
			return &split.Error{Line: record.Line, Err: err}
		}
	}
	return ctx.Err()
}

// fillsItself reports whether leaving a column out differs from giving nulls.
func fillsItself(column schema.Field) bool {
	for key := range column.Metadata {
		if key == "CURRENT_DEFAULT" || key == "delta.generationExpression" || strings.HasPrefix(key, "delta.identity.") {
			return true
		}
	}
	return false
}

// addNames returns the number of each of one file's columns.
func (p *planner) addNames(names []string) ([]int, error) {
	table := p.opts.Table
	indexes := make([]int, len(names))
	seen := make(map[int]bool, len(names))
	for position, name := range names {
		if err := checkName(name); err != nil {
			return nil, err
		}
		i := p.names.find(position, name)
		if i < 0 {
			if len(table) > 0 && !p.opts.NewColumns && table.Index(name) < 0 {
				return nil, unknownName("column", name, table.Names())
			}
			i = p.names.add(name)
		}
		if seen[i] {
			return nil, repeatedName(name)
		}
		indexes[position], seen[i] = i, true
	}
	return indexes, nil
}

func (p *planner) column(i int) schema.Field {
	name, typed := p.names.names[i], p.typed[i]
	text := &shape{}
	if j := p.text.index.find(0, name); j >= 0 {
		text = p.text.shapes[j]
	}
	if j := p.opts.Table.Index(name); j >= 0 && (len(typed) == 0 || p.opts.TextTypes.Index(name) < 0) {
		column := p.opts.Table[j]
		column.Nullable, column.Metadata = column.Nullable || fillsItself(column), nil
		if !p.opts.NewColumns {
			return column
		}
		column.Type = text.extend(column.Type)
		for _, other := range typed {
			column.Type = withFieldsOf(column.Type, other.typ)
		}
		return column
	}
	t := schema.Type{Kind: schema.Void}
	for _, other := range typed {
		t = wider(withFieldsOf(t, other.typ), other.typ)
	}
	switch {
	case t.Kind == schema.Void && slices.ContainsFunc(p.sources, func(s *source) bool { return s.holdsOnlyText(name) }):
		t = schema.Type{Kind: schema.String}
	case t.Kind == schema.Void:
		t = text.infer()
	case isNumber(t) && text.seen != 0 && isNumber(text.infer()):
		t = wider(t, text.infer())
	case isNumber(t) && text.seen&sawText != 0:
		t = text.infer() // 00123 is no number, so the files disagree
	}
	return schema.Field{Name: name, Type: allowNulls(text.extend(t)), Nullable: true}
}

// withFieldsOf returns t, with the struct fields that other has and it lacks.
func withFieldsOf(t, other schema.Type) schema.Type {
	switch {
	case t.Kind != other.Kind:
	case t.Elem != nil:
		t.Elem = new(withFieldsOf(*t.Elem, *other.Elem))
	case t.Kind == schema.Struct:
		t.Fields = slices.Clone(t.Fields)
		for _, field := range other.Fields {
			if i := t.Fields.Index(field.Name); i >= 0 {
				t.Fields[i].Type = withFieldsOf(t.Fields[i].Type, field.Type)
			} else {
				t.Fields = append(t.Fields, schema.Field{Name: field.Name, Type: allowNulls(field.Type), Nullable: true})
			}
		}
	}
	return t
}

// allowNulls keeps a new table from inheriting one file's lack of nulls as a rule.
func allowNulls(t schema.Type) schema.Type {
	if t.Elem != nil {
		t.Elem, t.ContainsNull = new(allowNulls(*t.Elem)), true
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i] = schema.Field{Name: field.Name, Type: allowNulls(field.Type), Nullable: true}
	}
	return t
}
