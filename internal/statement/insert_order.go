package statement

import (
	"strings"

	"github.com/delta/delta/actions/schema"
)

// checkPositions refuses values that go by position, if the name of one says that it is for another
// place. A value may be given twice, as in SELECT id, id: its name then says nothing of the second.
func checkPositions(what string, given, receivers schema.Schema) error {
	if len(given) != len(receivers) {
		return nil
	}
	for i, field := range given {
		if strings.EqualFold(field.Name, receivers[i].Name) {
			continue
		}
		if named := receivers.Index(field.Name); named >= 0 && !strings.EqualFold(given[named].Name, field.Name) {
			return mismatch("by its position, the %s %s would go to %s, and not to %[2]s: say BY NAME before a query, or give each value the name of its %[1]s, as with AS",
				what, schema.QuoteName(field.Name), schema.QuoteName(receivers[i].Name))
		}
	}
	return nil
}

// checkMemberPositions is checkPositions for the structs within a type.
func checkMemberPositions(from, to schema.Type) (err error) {
	if from.Kind != to.Kind || len(from.Fields) != len(to.Fields) {
		return nil
	}
	err = checkPositions("member", from.Fields, to.Fields)
	if from.Key != nil && err == nil {
		err = checkMemberPositions(*from.Key, *to.Key)
	}
	if from.Elem != nil && err == nil {
		err = checkMemberPositions(*from.Elem, *to.Elem)
	}
	for i := 0; i < len(from.Fields) && err == nil; i++ {
		err = checkMemberPositions(from.Fields[i].Type, to.Fields[i].Type)
	}
	return err
}
