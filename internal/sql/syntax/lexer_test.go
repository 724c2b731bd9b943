package syntax

import (
	"slices"
	"strings"
	"testing"
)

type piece struct {
	kind Kind
	text string
}

func pieces(scan func(string, int) Token, source string) (all []piece) {
	for t := scan(source, 0); t.Kind != End; t = scan(source, t.End) {
		all = append(all, piece{t.Kind, t.Text})
	}
	return all
}

var samples = map[string][]piece{
	" \n":                  nil,
	"é_1.`a``\\`":          {{Word, "é_1"}, {Symbol, "."}, {QuotedName, "a`\\"}},
	"a<=>b<>-1":            {{Word, "a"}, {Symbol, "<=>"}, {Word, "b"}, {Symbol, "<>"}, {Symbol, "-"}, {Number, "1"}},
	"1. .5e-3D 1e":         {{Number, "1."}, {Number, ".5e-3D"}, {Number, "1e"}},
	`'a''\'\n\%' "\101"`:   {{String, "a''\n\\%"}, {String, "A"}},
	`'\ud83d\ude00' r'\'`:  {{String, "😀"}, {String, `\`}},
	"a -- '\n/* ` */ '--'": {{Word, "a"}, {Comment, "-- '"}, {Comment, "/* ` */"}, {String, "--"}},
	`r"a`:                  {{UnclosedQuote, `"`}, {Word, "a"}},
	"-- a\rb -- c\\\nd":    {{Comment, "-- a"}, {Word, "b"}, {Comment, "-- c\\\nd"}},
	"/* a /* b */ c */ d":  {{Comment, "/* a /* b */ c */"}, {Word, "d"}},
	"/*/ @€\xff":           {{UnclosedComment, "/*"}, {Symbol, "/"}, {Unknown, "@"}, {Unknown, "€"}, {Unknown, "\xff"}},
}

func TestScanGivesEachKindOfToken(t *testing.T) {
	for source, want := range samples {
		if got := pieces(Scan, source); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", source, got, want)
		}
		want = slices.DeleteFunc(slices.Clone(want), func(p piece) bool { return p.kind == Comment })
		if got := pieces(Next, source); !slices.Equal(got, want) {
			t.Errorf("%q without comments: got %v, want %v", source, got, want)
		}
	}
}

func TestANameMayStartWithADigit(t *testing.T) {
	want := []piece{{Word, "1e5"}, {Symbol, "."}, {QuotedName, "a b"}}
	if got := pieces(ScanName, " 1e5.`a b`"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAVerbatimStringKeepsItsBackslashes(t *testing.T) {
	want := []piece{{String, `C:\new'\`}, {Word, "a"}}
	if got := pieces(ScanVerbatim, ` 'C:\new''\' a`); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyBareWordsAndSymbolsAreKeywords(t *testing.T) {
	for source, want := range map[string]bool{"set": true, "SET": true, "`set`": false, "'set'": false, "ſet": false} {
		if Scan(source, 0).Is("SET") != want {
			t.Errorf("%s: want %t", source, want)
		}
	}
}

func TestANumberIsPartedFromItsSuffix(t *testing.T) {
	if value, suffix := Scan("1.5e3BD", 0).Numeral(); value != "1.5e3" || suffix != "BD" {
		t.Errorf("got %s and %s", value, suffix)
	}
}

func FuzzTokensCoverTheSource(f *testing.F) {
	for source := range samples {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, scan := range []func(string, int) Token{Scan, ScanName, ScanVerbatim} {
			for at, kind := 0, Word; kind != End; {
				token := scan(source, at)
				if strings.TrimSpace(source[at:token.Start]) != "" || (token.Kind == End) != (token.Start == token.End) ||
					token.Kind == End && token.End != len(source) {
					t.Fatalf("%+v from %d", token, at)
				}
				at, kind = token.End, token.Kind
			}
		}
		if first := Scan(source, 0); IsWord(source) != (first.Kind == Word && first.Text == source) {
			t.Fatalf("IsWord disagrees with %+v", first)
		}
	})
}
