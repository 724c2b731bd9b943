// Package collations lets a program compare strings under the collation UNICODE, and
// under those of locales. Its tables are large, so only a program that imports it has them:
//
//	import _ "github.com/delta/delta/deltalog/collations"
//
// Reading and appending such strings needs no import, and nor does UTF8_LCASE.
package collations

import (
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/delta/delta/internal/values/collation"
)

func init() { collation.NewICUKeyer = newKeyer }

func tagOf(r collation.Rules) language.Tag {
	name, _, _ := strings.Cut(strings.Replace(r.Base, "UNICODE", "und", 1), "_")
	if r.IgnoresAccents {
		name += "-u-ks-level1"
	} else if r.IgnoresCase {
		name += "-u-ks-level2"
	}
	return language.Make(name)
}

func newKeyer(r collation.Rules) collation.Keyer {
	collator, buffer := collate.New(tagOf(r)), new(collate.Buffer)
	return func(dst []byte, text string) []byte {
		buffer.Reset()
		return append(dst, collator.KeyFromString(buffer, text)...)
	}
}
