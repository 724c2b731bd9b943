package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/table/meta"
)

// sampleBytes of text are looked at before any is read: a chunk of each file, until they are used up.
const sampleBytes = 4 * chunkSize

// planner works out one schema for all the sources, before any row is given out.
type planner struct {
	opts    Options
	sources []*source
	tableAt *nameIndex
	names   *nameIndex // every column of the input, as first spelled
	// shapes holds what text has shown of each.
	shapes []*shape
	typed  map[int][]typedColumn
	seen   signs

	columns schema.Schema
	// exhaustive makes it look at all of the text that could change the columns.
	exhaustive bool
	sampled    int
	// mayRestart says that the sample may have misled, so that pipes must be kept.
	// MayRetype says that it may have done so about the columns.
	mayRestart, mayRetype bool
}

func newPlanner(opts Options) *planner {
	return &planner{opts: opts, tableAt: newNameIndex(opts.Table.Names()), names: newNameIndex(nil), typed: map[int][]typedColumn{}}
}

// typedColumn is a column as one Parquet or Arrow file has it.
type typedColumn struct {
	source *source
	typ    schema.Type
}

func (p *planner) plan(ctx context.Context, sources []*source) error {
	p.sources = sources
	for _, s := range sources {
		err := p.inspect(ctx, s)
		if s.rest(); err != nil {
			return s.blame(err)
		}
	}
	if err := p.opts.Replaces.checkShared(&p.seen); err != nil {
		return err
	}
	if p.columns = p.inferColumns(); len(p.columns)+len(p.opts.Table) == 0 {
		return errors.New("the input is empty, so it gives the table no columns: name them with --schema")
	}
	for i, column := range p.columns {
		for _, typed := range p.typed[i] {
			if !agrees(typed.typ, column.Type, p.shapes[i].declared) {
				return typed.source.blame(p.mismatch(column, typed.typ))
			}
		}
	}
	return p.columns.Validate()
}

func (p *planner) inferColumns() schema.Schema {
	if table := p.opts.Table; len(p.names.names) == 0 {
		return slices.DeleteFunc(slices.Clone(table[:len(table)-len(p.opts.TextTypes)]), meta.FillsItself)
	}
	columns := make(schema.Schema, len(p.names.names))
	for i := range columns {
		columns[i] = p.column(i)
	}
	return columns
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

func (p *planner) inspectText(ctx context.Context, s *source) error {
	err := p.surveyText(ctx, s)
	if s.mayTryBackslash(err) {
		if p.surveyText(ctx, s) != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	v := s.survey
	if v.csv != nil && s.dialect.Header == nil {
		p.seen.declare(v.csv.Header)
	}
	p.seen.noteRows(v, p.opts.Replaces)
	if err := p.addHeader(v.rules); err != nil {
		return err
	}
	if !s.surveyedAll && !p.exhaustive {
		p.mayRetype = p.mayRetype || p.isOpen(v.rules)
		p.mayRestart = p.mayRestart || p.mayRetype || s.pipe == nil
	}
	return p.addSurvey(v)
}

// surveyText goes beyond the sample while that leaves a value in doubt.
func (p *planner) surveyText(ctx context.Context, s *source) error {
	cutter, r, err := s.openText(textMode{})
	if err != nil {
		return err
	}
	s.survey, s.surveyedAll = newSurvey(r), false
	readsAll := p.exhaustive && (s.pipe == nil || p.isOpen(r))
	if !readsAll && p.sampled >= sampleBytes && len(p.names.names) > 0 {
		return nil
	}
	survey := func(_ context.Context, chunk split.Chunk) (*survey, error) { return newSurvey(r).observe(chunk), nil }
	if readsAll {
		for later, err := range parallel.Map(ctx, workers(), chunksOf(cutter, r, p.opts.chunkBytes()), survey) {
			if err != nil {
				return err
			} else if s.survey.merge(later); s.survey.err != nil {
				break
			}
		}
		s.surveyedAll = true
		return s.survey.err
	}
	for chunk, err := range chunksOf(cutter, r, p.opts.chunkBytes()/4+1) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		p.sampled, s.surveyedAll = p.sampled+len(chunk.Text), chunk.Last
		if s.survey.observe(chunk); s.survey.err != nil || s.survey.rows > 0 && !s.survey.inDoubt() {
			break
		}
	}
	return s.survey.err
}

// isOpen reports whether the values of a text can change the columns.
func (p *planner) isOpen(r *rules) bool {
	isOpen := func(column schema.Field) bool { return r.isOpen(column.Type) }
	isNew := func(name string) bool { return p.tableAt.lookUp(name) < 0 }
	return slices.ContainsFunc(r.table, isOpen) || !r.refusesNew && (r.csv == nil || slices.ContainsFunc(r.csv.Header, isNew))
}

// addHeader adds the columns that every record has. For JSON those are the table's, unless it may get new ones.
func (p *planner) addHeader(r *rules) (err error) {
	if r.csv != nil {
		_, err = p.addNames(r.csv.Header)
		return within(err, "%s", "in the header")
	}
	if r.refusesNew {
		_, err = p.addNames(slices.DeleteFunc(slices.Clone(r.table), refusesValues).Names())
	}
	return err
}

// addSurvey takes in what a file has shown. It may be given the same survey again, once that has grown.
func (p *planner) addSurvey(v *survey) error {
	indexes, err := p.addNames(v.names.names)
	if err != nil {
		return err
	}
	for position, settled := range v.conventions() {
		v.columns[position].addTo(p.shapes[indexes[position]], settled, v.dialect.given)
	}
	return nil
}

func (p *planner) shapeOf(name string) *shape {
	i, j := p.names.lookUp(name), p.tableAt.lookUp(name)
	if i < 0 {
		return &shape{declared: p.opts.Table[j].Type}
	}
	return p.shapes[i]
}

var dateName = regexp.MustCompile(`(?i)date|day|datum|(^|[_ ])(ts|at|on)$`)

// explainTypes names the new columns that look like another type than the one they get.
func (p *planner) explainTypes(s *source, v *survey) {
	for _, e := range v.columns {
		notice, shape := e.textNotice(s.dialect.given), p.shapeOf(e.name)
		if notice != "" && !shape.isDeclared() && shape.infer(v.inference).Kind == schema.String {
			s.warn("column %q stays text %s", e.name, notice)
		} else if !shape.isDeclared() && shape.numbers.wholeDigits > 0 && !shape.numbers.unlikeDays && dateName.MatchString(e.name) {
			s.warn("column %q stays numbers; if they are a spreadsheet's dates, load the workbook, or format them as dates first", e.name)
		}
	}
}

func refusesValues(column schema.Field) bool {
	identity, isIdentity := meta.IdentityOf(column)
	return isIdentity && !identity.Explicit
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
			declared := p.tableAt.lookUp(name)
			if len(table) > 0 && !p.opts.NewColumns && declared < 0 {
				return nil, unknownName("column", name, table.Names())
			}
			if i, p.shapes = p.names.add(name), append(p.shapes, &shape{}); i == split.MaxColumns {
				return nil, split.ErrTooManyColumns
			} else if declared >= 0 {
				p.shapes[i].declared = table[declared].Type
			}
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
	text, in := p.shapes[i], p.opts.inference()
	if j := p.tableAt.lookUp(name); j >= 0 && (len(typed) == 0 || p.opts.TextTypes.Index(name) < 0) {
		column := p.opts.Table[j]
		column.Nullable, column.Metadata = column.Nullable || meta.FillsItself(column), nil
		if column.Type = p.opts.taking(text.infer(in), typeOfAll(typed)); !p.opts.NewColumns {
			return column
		}
		for _, other := range typed {
			column.Type = withFieldsOf(column.Type, other.typ)
		}
		return column
	}
	t := typeOfAll(typed)
	switch {
	case t.Kind == schema.Void && slices.ContainsFunc(p.sources, func(s *source) bool { return s.holdsOnlyText(name) }):
		t = schema.Type{Kind: schema.String}
	case t.Kind == schema.Void:
		t = text.infer(in)
	case isNumber(t) && text.seen != 0 && isNumber(text.infer(in)):
		t = wider(t, text.infer(in))
	case isNumber(t) && text.seen&sawText != 0:
		t = text.infer(in) // 00123 is no number, so the files disagree
	}
	return schema.Field{Name: name, Type: allowNulls(text.extend(t, inference{newFields: true})), Nullable: true}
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
