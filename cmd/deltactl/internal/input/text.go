package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// decodeText returns UTF-8 without a byte order mark. A mark outranks the given encoding.
func decodeText(r *bufio.Reader, given encoding.Encoding) io.Reader {
	switch {
	case startsWith(r, "\xef\xbb\xbf"):
		_, _ = r.Discard(len("\ufeff"))
		return r
	case startsWith(r, "\xff\xfe\x00\x00"), startsWith(r, "\x00\x00\xfe\xff"):
		given = utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case startsWith(r, "\xff\xfe"), startsWith(r, "\xfe\xff"):
		given = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case given == nil, given == unicode.UTF8:
		return r
	}
	return transform.NewReader(r, transform.Chain(given.NewDecoder(), unreplace{}))
}

// unreplace turns the character that a decoder gives for bad bytes into bytes that are
// not UTF-8, so that their line is refused.
type unreplace struct{ transform.NopResetter }

func (unreplace) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	n := copy(dst, src)
	for n < len(src) && n > 0 && !utf8.RuneStart(src[n]) {
		n--
	}
	for rest := dst[:n]; ; {
		at := bytes.Index(rest, []byte("\ufffd"))
		if at < 0 {
			break
		}
		rest[at], rest = 0xff, rest[at:]
	}
	if n < len(src) {
		err = transform.ErrShortDst
	}
	return n, n, err
}

// textMode is how a command reads text.
type textMode struct {
	// streams says that a bad line of JSON spoils no other, and that a pipe's rows do not wait.
	streams bool
	// counts says that a position among the records is stored.
	counts bool
	// wrap, if not nil, stands between the text and the cutter.
	wrap func(io.Reader) io.Reader
}

// openText settles the dialect of a text, and returns a cutter that stands at its first row.
func (s *source) openText(mode textMode) (*split.Cutter, *rules, error) {
	if s.body != nil {
		return s.settleText(split.CutterOf(s.body.content), mode)
	}
	raw, err := s.stream()
	if err != nil {
		return nil, nil, err
	}
	text := decodeText(raw, s.dialect.encoding)
	if mode.wrap != nil {
		text = mode.wrap(text)
	}
	return s.settleText(split.NewCutter(text), mode)
}

func (s *source) settleText(cutter *split.Cutter, mode textMode) (_ *split.Cutter, _ *rules, err error) {
	d := &s.dialect
	if d.SkipFooter != nil {
		cutter.Footer = *d.SkipFooter
	}
	cutter.Live = mode.streams && s.pipe != nil && cutter.Footer == 0
	r := rules{inference: s.opts.inference(), dialect: d, delimiter: ','}.withTable(s.opts.Table, s.opts.NewColumns)
	if s.format.isJSON() {
		cutter, r.syntax, err = s.openJSON(cutter, r, mode.streams)
		return cutter, r, err
	}
	var notes []string
	layout := s.layout()
	layout.CountsRecords = mode.counts
	r.csv, notes, err = cutter.ReadHeader(layout)
	if err != nil {
		return nil, nil, err
	}
	for _, note := range notes {
		s.warn("%s", note)
	}
	if r.syntax = r.csv; len(r.csv.Header) > 1 {
		r.delimiter = r.csv.Delimiter
	}
	return cutter, r, nil
}

func (s *source) layout() split.Layout {
	d := &s.dialect
	layout := split.Layout{
		Delimiter: d.delimiter, SkipLines: d.SkipLines, Header: d.Header, NoQuotes: d.NoQuotes, Backslash: d.backslash, QuotedNewlines: d.QuotedNewlines,
		KeepBlankRows: d.KeepBlankRows, KeepGuards: d.KeepGuards, DecimalComma: d.given&comma != 0, Columns: map[string]bool{},
	}
	layout.OnlyRows = s.sheet != nil && s.sheet.isOurs
	if s.format == TSV {
		layout.Likely = '\t'
	}
	if s.opts.Format == TSV && layout.Delimiter == 0 {
		layout.Delimiter = '\t'
	}
	for _, column := range s.opts.Table {
		layout.Columns[strings.ToLower(column.Name)] = true
	}
	return layout
}

// mayTryBackslash reports whether a fault suggests an escape that the sample did not show, and if so assumes it.
func (s *source) mayTryBackslash(fault error) bool {
	if !errors.Is(fault, split.ErrMayBeEscaped) || s.dialect.backslash != nil {
		return false
	}
	s.dialect.backslash = new(true)
	return true
}
