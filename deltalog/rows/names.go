package rows

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// match returns each member's name among some fields, and its position there or -1.
// One member's json name may be another's Go name, so the naming that fits the whole struct best goes first.
func (n *node) match(stored schema.Schema) (names []string, positions []int) {
	var first, second []string
	for _, m := range n.members {
		first, second, positions = append(first, m.goName), append(second, m.name), append(positions, -1)
	}
	names = slices.Clone(second)
	if slices.Compare(resemblance(second, stored), resemblance(first, stored)) > 0 {
		first, second = second, first
	}
	taken := make([]bool, len(stored))
	for _, candidates := range [][]string{first, second} {
		for i, name := range candidates {
			if position := stored.Index(name); positions[i] < 0 && position >= 0 && !taken[position] {
				names[i], positions[i], taken[position] = name, position, true
			}
		}
	}
	for i, m := range n.members {
		if isMissing := positions[i] < 0; isMissing && stored.Index(m.name) >= 0 {
			names[i] = m.goName
		} else if strings.EqualFold(names[i], m.name) {
			names[i] = m.name
		}
	}
	return names, positions
}

// resemblance counts the names that are among some fields, those in the same letter case, and those in the same place.
func resemblance(names []string, stored schema.Schema) []int {
	var found, exact, inPlace int
	for i, name := range names {
		position := stored.Index(name)
		if position < 0 {
			continue
		}
		if found++; stored[position].Name == name {
			exact++
		}
		if position == i {
			inPlace++
		}
	}
	return []int{found, exact, inPlace}
}

// rename gives a member its other name if that is mentioned, and would otherwise name nothing.
func (n *node) rename(names, mentioned []string) {
	for i, m := range n.members {
		for _, other := range []string{m.name, m.goName} {
			if containsFold(mentioned, other) && !containsFold(mentioned, names[i]) && !containsFold(names, other) {
				names[i] = other
			}
		}
	}
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
