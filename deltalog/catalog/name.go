package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
)

// maxNameBytes is the limit of Unity, Glue and Hive, and of a folder's name.
const maxNameBytes = 255

var atVersion = regexp.MustCompile(`@v\d+$`)

// Name is a table's name within a catalog.
type Name struct{ Schema, Table string }

// String spells the name as SQL does.
func (n Name) String() string { return schema.QuoteName(n.Schema) + "." + schema.QuoteName(n.Table) }

// Check refuses a name that no catalog takes, as it could lead out of a folder or a URL's path.
func (n Name) Check() error {
	if err := checkPart("schema", n.Schema); err != nil {
		return err
	}
	if atVersion.MatchString(n.Table) {
		return fmt.Errorf("%s cannot be the name of a table, as it means a version where a table is input: elsewhere, give --version or VERSION AS OF", n.Table)
	}
	return checkPart("table", n.Table)
}

func checkPart(kind, part string) error {
	isBarred := func(r rune) bool { return strings.ContainsRune(`./\%`, r) || unicode.IsControl(r) }
	switch {
	case part == "":
		return fmt.Errorf("the name of a %s cannot be empty", kind)
	case len(part) > maxNameBytes:
		return fmt.Errorf("the name of a %s has at most %d bytes, and this one has %d", kind, maxNameBytes, len(part))
	case !utf8.ValidString(part) || strings.ContainsFunc(part, isBarred) || strings.TrimSpace(part) != part:
		return fmt.Errorf("%q cannot be the name of a %s: it holds no dot, slash, percent sign or control character, and no space at either end", part, kind)
	}
	return nil
}

// ParseName splits catalog.schema.table. As in SQL, a part may stand in backticks.
// It reports false for any other text, such as a path, a pattern of files or a URL.
func ParseName(text string) (catalog string, name Name, ok bool) {
	parts := strings.Split(text, ".")
	if strings.Contains(text, "`") {
		parts, _ = schema.ParsePath(text)
	} else if strings.ContainsAny(text, `/\*?[`) {
		return "", Name{}, false
	}
	if len(parts) != 3 || slices.Contains(parts, "") {
		return "", Name{}, false
	}
	return parts[0], Name{parts[1], parts[2]}, true
}
