package write

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/table/meta"
)

// arrayRule holds the fixed lengths of the arrays in a value. It is nil if there is none.
type arrayRule struct {
	// length is that of the value itself, or 0.
	length int
	// parts has a rule for the elements, or for each member of a struct.
	parts []*arrayRule
}

func arrayRuleOf(field schema.Field) (*arrayRule, error) {
	lengths, err := meta.ArrayLengths(field)
	if err != nil {
		return nil, err
	}
	return arrayRuleWithin(field.Type, lengths)
}

func arrayRuleWithin(t schema.Type, lengths []int) (*arrayRule, error) {
	var rule arrayRule
	if t.Elem != nil {
		if len(lengths) > 0 {
			rule.length, lengths = lengths[0], lengths[1:]
		}
		elements, err := arrayRuleWithin(*t.Elem, lengths)
		if err != nil || rule.length == 0 && elements == nil {
			return nil, err
		}
		rule.parts = []*arrayRule{elements}
		return &rule, nil
	}
	for i, member := range t.Fields {
		part, err := arrayRuleOf(member)
		if err != nil {
			return nil, err
		}
		if part != nil {
			rule.parts = append(append(rule.parts, make([]*arrayRule, i-len(rule.parts))...), part)
		}
	}
	if rule.parts == nil {
		return nil, nil
	}
	return &rule, nil
}

func (r *arrayRule) apply(field schema.Field, column arrow.Array) error {
	for row := 0; r != nil && row < column.Len(); row++ {
		if got, want := r.misfit(column, row); got != want {
			return errs.Violation(row, "column %s takes arrays of %d elements, and a row has one of %d", schema.QuoteName(field.Name), want, got)
		}
	}
	return nil
}

// misfit returns two equal lengths if a row keeps the rule.
func (r *arrayRule) misfit(column arrow.Array, row int) (got, want int) {
	if r == nil || column.IsNull(row) {
		return 0, 0
	}
	list, isList := column.(array.ListLike)
	if !isList {
		for i := 0; i < len(r.parts) && got == want; i++ {
			got, want = r.parts[i].misfit(column.(*array.Struct).Field(i), row)
		}
		return got, want
	}
	start, end := list.ValueOffsets(row)
	if r.length > 0 && int(end-start) != r.length {
		return int(end - start), r.length
	}
	elements := list.ListValues()
	if pairs, isMap := list.(*array.Map); isMap {
		elements = pairs.Items()
	}
	for i := int(start); r.parts[0] != nil && i < int(end) && got == want; i++ {
		got, want = r.parts[0].misfit(elements, i)
	}
	return got, want
}
