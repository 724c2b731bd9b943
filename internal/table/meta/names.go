package meta

import (
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

// ParseName reads how a user names a column outside SQL: by its exact name, or by
// a path such as a.`b c`. Text that could be either is refused.
func ParseName(columns schema.Schema, text string) ([]string, error) {
	isExact := columns.Index(text) >= 0
	path, err := schema.ParsePath(text)
	if !isExact && err != nil {
		return nil, NoColumn([]string{text}, columns)
	} else if !isExact {
		return path, nil
	}
	if err == nil {
		_, err = Resolve(columns, path)
	}
	switch {
	case err == nil && strings.HasPrefix(text, "`"):
		return path, nil
	case err == nil && len(path) > 1:
		return nil, fmt.Errorf("%s is both a column and a field of one: write %s or %s", text, expr.Quote(text), QuotedPath(path))
	}
	return []string{text}, nil
}

// ResolveText is Resolve for a name that ParseName reads.
func ResolveText(columns schema.Schema, text string) ([]schema.Field, error) {
	names, err := ParseName(columns, text)
	if err != nil {
		return nil, err
	}
	return Resolve(columns, names)
}

// QuotedPath spells a path so that it has one meaning in every table.
func QuotedPath(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = expr.Quote(name)
	}
	return strings.Join(quoted, ".")
}

// skipQuotedPart passes over a part of a path that is in backticks, if one starts at
// an offset. A backtick in the middle of a name is just a character.
func skipQuotedPart(text string, offset int) int {
	if t := syntax.ScanName(text, offset); t.Kind == syntax.QuotedName {
		return t.End
	}
	return offset
}

// CutName parts text at the first separator that is not within a quoted name.
func CutName(text string, separator byte) (name, rest string, found bool) {
	for i := skipQuotedPart(text, 0); i < len(text); i++ {
		switch text[i] {
		case separator:
			return strings.TrimSpace(text[:i]), text[i+1:], true
		case '.':
			i = skipQuotedPart(text, i+1) - 1
		}
	}
	return strings.TrimSpace(text), "", false
}

// SplitNames splits a list of column names at its commas.
func SplitNames(list string) (names []string) {
	for more := true; more; {
		var name string
		if name, list, more = CutName(list, ','); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// UnquoteName returns a name that cannot be a path without any backticks around it.
func UnquoteName(text string) string {
	if path, err := schema.ParsePath(text); err == nil && len(path) == 1 && strings.HasPrefix(text, "`") {
		return path[0]
	}
	return text
}
