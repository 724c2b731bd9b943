package input

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// rules is all that is settled about a text before its rows are read. It never changes.
type rules struct {
	inference
	dialect *dialect
	syntax  split.Dialect
	// csv is nil for JSON, whose delimiter counts as a comma.
	csv       *split.CSV
	delimiter byte
	table     schema.Schema
	tableAt   *nameIndex
	// refusesNew says that a column which the table lacks is an error.
	refusesNew bool
}

func (r rules) withTable(table schema.Schema, newColumns bool) *rules {
	r.table, r.tableAt, r.refusesNew = table, newNameIndex(table.Names()), len(table) > 0 && !newColumns
	return &r
}

// blocks calls visit for each block of a chunk, with the cells that stand for null made so.
func (r *rules) blocks(chunk split.Chunk, visit func(*split.Block)) (firstBlank int) {
	splitter := r.syntax.Split(chunk)
	for block := splitter.Next(); block != nil; block = splitter.Next() {
		for i := 0; i < len(block.Columns) && (len(r.dialect.Nulls) > 0 || r.csv.QuotesText); i++ {
			for row, cell := range block.Columns[i] {
				block.Columns[i][row] = r.nulled(&block.Tape, cell)
			}
		}
		visit(block)
	}
	return splitter.FirstBlank()
}

func (r *rules) nulled(t *split.Tape, cell split.Cell) split.Cell {
	if cell.Kind >= split.Text && cell.Kind <= split.String {
		text := t.Text(cell)
		if slices.Contains(r.dialect.Nulls, text) || cell.Kind == split.Text && r.csv.QuotesText && split.NullWord(text) >= 0 {
			cell.Kind = split.Null
		}
	}
	return cell
}

// survey holds the evidence of a file's columns, or of some of its cells.
type survey struct {
	*rules
	names   *nameIndex
	columns []*evidence
	rows    int
	// err is the first fault that it has met.
	err error
}

func newSurvey(r *rules) *survey { return &survey{rules: r, names: newNameIndex(nil)} }

// of returns the evidence of the column at a position in its record.
func (v *survey) of(position int, name string) *evidence {
	i := v.names.find(position, name)
	if i < 0 {
		i = v.names.add(name)
		e := &evidence{name: v.names.names[i]}
		if j := v.tableAt.lookUp(name); j >= 0 {
			e.common.declared = v.table[j].Type
		}
		v.columns = append(v.columns, e)
	}
	return v.columns[i]
}

// observe takes in every cell of a chunk.
func (v *survey) observe(chunk split.Chunk) *survey {
	v.blocks(chunk, func(block *split.Block) {
		for i, cells := range block.Columns {
			e := v.of(i, v.csv.Header[i])
			for _, cell := range cells {
				e.observe(v.rules, &block.Tape, cell)
			}
		}
		row := 0
		for _, record := range block.Records {
			if record.IsRow() && v.csv == nil && len(v.columns) <= split.MaxColumns {
				record.Err, row = v.observeObject(&block.Tape, block.Objects[row]), row+1
			}
			if record.Err != nil && v.err == nil {
				v.err = &split.Error{Line: chunk.LineAt(record.Start), Err: record.Err}
			}
		}
		v.rows += block.Rows
	})
	return v
}

func (v *survey) observeObject(t *split.Tape, object split.Cell) error {
	for members, position := t.Members(object), 0; members.More(); position++ {
		name, value := t.Text(members.Next()), members.Next()
		if name == "" {
			return errNoName
		} else if v.refusesNew && v.names.find(position, name) < 0 && v.tableAt.lookUp(name) < 0 {
			return unknownName("column", name, v.table.Names())
		}
		if v.of(position, name).observe(v.rules, t, v.nulled(t, value)); len(v.columns) > split.MaxColumns {
			return split.ErrTooManyColumns
		}
	}
	return nil
}

// merge takes in a survey of later cells.
func (v *survey) merge(later *survey) {
	for position, e := range later.columns {
		v.of(position, e.name).merge(e)
	}
	if v.rows += later.rows; v.err == nil {
		v.err = later.err
	}
	if v.err == nil && len(v.columns) > split.MaxColumns {
		v.err = split.ErrTooManyColumns
	}
}

// carriedOver starts a survey of later rows, for a table that may have changed. It keeps how cells were written.
func (v *survey) carriedOver(table schema.Schema, newColumns bool) *survey {
	next := newSurvey(v.withTable(table, newColumns))
	for position, e := range v.columns {
		// A column of rows that were refused is forgotten.
		if next.tableAt.lookUp(e.name) >= 0 {
			next.of(position, e.name).mergeConventions(e)
		}
	}
	return next
}

// mergeConventions is merge for how the cells of the known columns were written.
func (v *survey) mergeConventions(later *survey) {
	for _, e := range later.columns {
		if i := v.names.lookUp(e.name); i >= 0 {
			v.columns[i].mergeConventions(e)
		}
	}
}

// conventions returns those by which each column is read.
func (v *survey) conventions() []conventions {
	var shown conventions
	for _, e := range v.columns {
		if !e.common.isText() && (!e.isWeak() || e.common.isDeclared()) {
			shown |= e.shown
		}
		if e.dottedDates && !e.common.isText() {
			shown |= comma // where dates have points, 1.234 is over a thousand
		}
	}
	assumesPoint := shown&comma == 0 && (v.delimiter == ',' || shown&point != 0)
	all := make([]conventions, len(v.columns))
	for i, e := range v.columns {
		all[i] = v.dialect.given
		for _, kind := range [...]conventions{marks, orders} {
			if all[i]&kind == 0 {
				all[i] |= e.first & kind
			}
		}
		if all[i]&marks == 0 && e.unclear&marks != 0 && assumesPoint && !e.hasUnclearComma && !isInteger(e.declared()) {
			all[i] |= point
		}
		if all[i]&orders == 0 && e.dottedDates {
			all[i] |= dayFirst // no country puts the month first with these
		}
	}
	return all
}

// hold makes the conventions final, once rows have been read by them. Later cells must agree.
func (v *survey) hold(keeps func(*evidence) bool) {
	for i, settled := range v.conventions() {
		if e := v.columns[i]; keeps(e) {
			e.first = settled
		}
	}
}

// inDoubt reports whether a value cannot be read until later rows settle it.
func (v *survey) inDoubt() bool {
	for i, settled := range v.conventions() {
		if v.columns[i].isUnclearWith(settled) {
			return true
		}
	}
	return false
}

// assumes is inDoubt, and also true of a value that is read by a convention which no cell has shown.
func (v *survey) assumes() bool {
	return slices.ContainsFunc(v.columns, func(e *evidence) bool { return e.isUnclearWith(e.first | v.dialect.given) })
}

// checkNullWords refuses a word that would be null in one column and text in another.
func (v *survey) checkNullWords(columns schema.Schema) error {
	if len(v.dialect.Nulls) > 0 {
		return nil
	}
	var asNull, asText [32]*evidence
	for _, column := range columns {
		i := v.names.lookUp(column.Name)
		for words := wordSet(0); i >= 0 && words != v.columns[i].nullWords; {
			word := bits.TrailingZeros32(uint32(v.columns[i].nullWords &^ words))
			if words |= 1 << word; holdsText(column.Type) {
				asText[word] = v.columns[i]
			} else {
				asNull[word] = v.columns[i]
			}
			if text := split.NullWords[word]; asNull[word] != nil && asText[word] != nil {
				return doubt{fmt.Errorf("%s is null in the column %q, and may be null or text in %q: give --null %s if it is null everywhere, or --null '' if it is text there",
					text, asNull[word].name, asText[word].name, shellWord(text))}
			}
		}
	}
	return nil
}

func shellWord(text string) string {
	if strings.ContainsAny(text, `#<\`) {
		return "'" + text + "'"
	}
	return text
}

func holdsText(t schema.Type) bool {
	return t.Kind == schema.String || t.Kind == schema.Binary || t.Kind == schema.Variant
}

// textNotice says why a new column that looks like another type is text, or returns "".
func (e *evidence) textNotice(given conventions) string {
	switch {
	case e.odd == "" && e.isWeak() && given&marks == 0:
		return "as its marks may not be those of numbers; --decimal-mark makes them so"
	case e.odd == "":
	case e.typedBefore || hasUnit(e.odd):
		return fmt.Sprintf("because of %q; --schema or --null can give it a type", e.odd)
	case timeTrouble(e.odd) != "":
		return fmt.Sprintf("as %q %s", e.odd, timeTrouble(e.odd))
	}
	return ""
}
