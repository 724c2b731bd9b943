package input

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/internal/base/suggest"
)

// nameIndex numbers names, whatever their letter case.
type nameIndex struct {
	names  []string
	folded map[string]int
	// recent is the last name found at each position. Records mostly repeat
	// their order, which saves folding and hashing.
	recent []recentName
}

type recentName struct {
	name  string
	index int
}

func newNameIndex(names []string) *nameIndex {
	x := &nameIndex{folded: make(map[string]int, len(names))}
	for _, name := range names {
		x.add(name)
	}
	return x
}

func (x *nameIndex) add(name string) int {
	name = strings.Clone(name)
	x.folded[strings.ToLower(name)] = len(x.names)
	x.names = append(x.names, name)
	return len(x.names) - 1
}

// find returns the number of the name at a position in its record, or -1.
func (x *nameIndex) find(position int, name string) int {
	if position < len(x.recent) && x.recent[position].name == name {
		return x.recent[position].index
	}
	index := x.lookUp(name)
	if index < 0 {
		return -1
	}
	if x.names[index] == name {
		name = x.names[index]
	} else {
		name = strings.Clone(name)
	}
	if position < len(x.recent) {
		x.recent[position] = recentName{name, index}
	} else if position == len(x.recent) {
		x.recent = append(x.recent, recentName{name, index})
	}
	return index
}

// lookUp is find for any goroutine.
func (x *nameIndex) lookUp(name string) int {
	if index, found := x.folded[strings.ToLower(name)]; found {
		return index
	}
	return -1
}

var errNoName = errors.New("a column has no name")

func checkName(name string) error {
	switch {
	case name == "":
		return errNoName
	case !utf8.ValidString(name):
		return fmt.Errorf("the column name %.64q is not UTF-8; --encoding names the file's", name)
	}
	return nil
}

func repeatedName(name string) error {
	return fmt.Errorf("the name %q appears twice (letter case does not tell names apart)", name)
}

// unknownName reports a column, or a field of a struct, that the table lacks.
func unknownName(what, name string, known []string) error {
	if near := suggest.Nearest(name, known); near != "" {
		return fmt.Errorf("the table has no %s %.64q: did you mean %q? To add it, use --merge-schema", what, name, near)
	}
	return fmt.Errorf("the table has no %s %.64q: it has %.200s. To add it, use --merge-schema", what, name, strings.Join(known, ", "))
}
