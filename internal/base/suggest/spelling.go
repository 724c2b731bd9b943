package suggest

import (
	"fmt"
	"slices"
	"strings"
)

// Spelling returns how a name stands among those that a place has, in any letter case, or "" if it does not.
func Spelling(name string, among []string, place string) (string, error) {
	if slices.Contains(among, name) {
		return name, nil
	}
	alike := slices.DeleteFunc(slices.Clone(among), func(other string) bool { return !strings.EqualFold(other, name) })
	if len(alike) > 1 {
		return "", fmt.Errorf("%s has %s, which differ only in letter case: spell %s as one of them", place, strings.Join(alike, " and "), name)
	}
	return strings.Join(alike, ""), nil
}
