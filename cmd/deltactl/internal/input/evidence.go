package input

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// evidence is what the cells of one column of one file have shown.
type evidence struct {
	name string
	// common holds the values that mean the same with either decimal mark, and byMark the others.
	common shape
	byMark [2]shape

	// shown joins the conventions that cells have needed, and first holds the earliest of each kind.
	shown, first conventions
	// unclear holds both conventions of a kind if a cell could have either.
	unclear conventions
	// weak is set by a number that needs its marks to be between thousands, and
	// fractions by one that shows that the column has numbers.
	weak, fractions bool
	dottedDates     bool
	// hasUnclearComma is set by a number such as 1,234, which no mark is assumed for.
	hasUnclearComma bool
	nullWords       wordSet
	// odd is the first cell that only a string can hold, and typedBefore says that a number, date or boolean came before it.
	odd         string
	typedBefore bool
}

func (e *evidence) declared() schema.Type { return e.common.declared }

// observe takes one cell.
func (e *evidence) observe(r *rules, t *split.Tape, cell split.Cell) {
	if cell.Kind <= split.Null {
		return
	}
	if cell.Kind > split.String {
		e.common.observe(t, cell, r.inference)
		return
	}
	text, declared, isCSV := t.Text(cell), e.declared(), cell.Kind != split.String
	if cell.Kind == split.Text {
		if word := split.NullWord(text); word >= 0 {
			e.nullWords |= 1 << word
		}
	}
	if declared.Kind == schema.String || e.common.isText() {
		return
	}
	switch trimmed := strings.TrimSpace(text); {
	case isCSV && (trimmed == "" || split.NullWord(trimmed) >= 0):
		e.common.seen |= sawBlank
	case declared.Kind == schema.Void:
		e.observeUntyped(r, trimmed, isCSV)
	case isNumber(declared):
		e.observeNumber(r, trimmed)
	case declared.Kind == schema.Date, isTimestamp(declared):
		e.observeTime(r, trimmed)
	case isNested(declared) && r.isOpen(declared):
		if parsed, err := t.Parse(cell); err == nil {
			e.common.observe(t, parsed, r.inference)
		}
	}
}

// observeUntyped lets a string of JSON be a time, but nothing else.
func (e *evidence) observeUntyped(r *rules, text string, isCSV bool) {
	if isCSV && e.observeNumber(r, text) || e.observeTime(r, text) {
		return
	}
	if word := booleanWord(text); isCSV && word >= 0 {
		e.common.seen, e.common.words = e.common.seen|sawBool, e.common.words|1<<word
		return
	}
	e.odd, e.typedBefore = strings.Clone(text[:min(len(text), 64)]), e.hasTyped()
	e.common.seen |= sawText
}

func (e *evidence) hasTyped() bool {
	return (e.common.seen|e.byMark[0].seen|e.byMark[1].seen)&^(sawBlank|sawText) != 0
}

func (e *evidence) isWeak() bool { return e.weak && !e.fractions }

func (e *evidence) isUnclearWith(settled conventions) bool {
	return !e.common.isText() && (e.unclear&marks != 0 && settled&marks == 0 || e.unclear&orders != 0 && settled&orders == 0)
}

func (e *evidence) note(m meanings) (shown conventions, unclear bool) {
	if shown, unclear = m.shows(); unclear {
		e.unclear |= shown
	} else {
		e.keepFirst(shown)
		e.shown |= shown
	}
	return shown, unclear
}

func (e *evidence) keepFirst(shown conventions) {
	for _, kind := range [...]conventions{marks, orders} {
		if e.first&kind == 0 {
			e.first |= shown & kind
		}
	}
}

func (e *evidence) observeNumber(r *rules, text string) bool {
	if n, ok := readNumeral(text, '.'); ok && n.scale > 0 && e.shown&point != 0 && e.fractions {
		e.byMark[0].seen |= e.byMark[0].numbers.observe(text)
		return true
	}
	m := numberMeanings(text)
	if m.isNone() {
		return false
	}
	shown, unclear := e.note(m)
	if shown == 0 {
		e.common.seen |= e.common.numbers.observe(m.plain[0])
		e.weak = e.weak || m.plain[0] != text && strings.Contains(text, " ")
		return true
	}
	for i, plain := range m.plain {
		if plain != "" {
			e.byMark[i].seen |= e.byMark[i].numbers.observe(plain)
		}
	}
	if e.hasUnclearComma = e.hasUnclearComma || unclear && m.plain[0] != text; !unclear {
		// Without a fraction, 10.100.200.250 may be an address. Between quotes in a file of commas, 1,2 may be a list.
		only := readNumber(text, shown)
		isWeak := !only.fraction || shown == comma && !only.grouped && r.delimiter == ','
		e.weak, e.fractions = e.weak || isWeak, e.fractions || !isWeak
	}
	return true
}

func (e *evidence) observeTime(r *rules, text string) bool {
	if class := r.timeClass(text); class != sawText {
		e.common.seen |= class
		return true
	}
	m, written := r.dialect.timeMeanings(text)
	// With points or dashes, three short numbers are as likely a version or a part number.
	if m.isNone() || written.hasShortYear() && written.mark != "/" {
		return false
	}
	class := r.timeClass(max(m.plain[0], m.plain[1]))
	if class != sawText {
		e.note(m)
		e.common.seen, e.dottedDates = e.common.seen|class, e.dottedDates || written.mark == "." && written.order == 0 && m.plain[0] != ""
	}
	return class != sawText
}

// merge takes in what later cells have shown.
func (e *evidence) merge(later *evidence) {
	if e.odd == "" {
		e.odd, e.typedBefore = later.odd, later.typedBefore || e.hasTyped()
	}
	e.common.merge(&later.common)
	for i := range e.byMark {
		e.byMark[i].merge(&later.byMark[i])
	}
	e.mergeConventions(later)
}

func (e *evidence) mergeConventions(later *evidence) {
	e.keepFirst(later.first)
	e.shown, e.unclear, e.nullWords = e.shown|later.shown, e.unclear|later.unclear, e.nullWords|later.nullWords
	e.hasUnclearComma = e.hasUnclearComma || later.hasUnclearComma
	e.weak, e.fractions, e.dottedDates = e.weak || later.weak, e.fractions || later.fractions, e.dottedDates || later.dottedDates
}

// addTo merges the column's values, as some conventions read them, into a shape.
func (e *evidence) addTo(s *shape, settled, given conventions) {
	s.merge(&e.common)
	if settled&comma != 0 {
		s.merge(&e.byMark[1])
	} else {
		s.merge(&e.byMark[0])
	}
	if e.weak && given&marks == 0 {
		s.seen |= sawWeak
	}
	if e.fractions {
		s.seen |= sawStrong
	}
	isMixed := func(kind conventions) bool { return e.shown&kind&(e.shown&kind-1) != 0 }
	if slices.ContainsFunc([]conventions{marks, orders}, isMixed) {
		s.seen |= sawText
	} else if e.shown&marks&^settled != 0 {
		s.seen |= sawFraction // against the flag, which its cell is then refused for
	}
}
