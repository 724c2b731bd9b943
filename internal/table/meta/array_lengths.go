package meta

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// arrayLengthKey holds how many elements a field's arrays have, from the outermost level
// in: "768", or "*,3" for any number of triples. Other engines pass over it, whereas a
// CHECK constraint would raise the protocol, and could not reach within an array.
const arrayLengthKey = "delta-go.arrayLength"

// WithArrayLengths fixes the lengths at each level of a field's arrays and maps. 0 leaves a level free.
func WithArrayLengths(field schema.Field, lengths []int) schema.Field {
	if !slices.ContainsFunc(lengths, func(length int) bool { return length > 0 }) {
		return field
	}
	levels := make([]string, len(lengths))
	for i, length := range lengths {
		if levels[i] = "*"; length > 0 {
			levels[i] = strconv.Itoa(length)
		}
	}
	return field.With(arrayLengthKey, strings.Join(levels, ","))
}

// ArrayLengths returns what WithArrayLengths was given.
func ArrayLengths(field schema.Field) (lengths []int, _ error) {
	var text string
	if field.Metadata[arrayLengthKey] == nil {
		return nil, nil
	}
	field.Lookup(arrayLengthKey, &text)
	for level := range strings.SplitSeq(text, ",") {
		length, err := strconv.Atoi(level)
		if level != "*" && (err != nil || length < 1) {
			return nil, fmt.Errorf("cannot enforce the length of %s: its %s is %s", schema.QuoteName(field.Name), arrayLengthKey, field.Metadata[arrayLengthKey])
		}
		lengths = append(lengths, length)
	}
	return lengths, nil
}
