package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// notGenerating lists our other functions that Delta on Spark refuses in a generated column.
var notGenerating = []string{
	"contains", "endswith", "nullif", "parse_json", "split_part", "startswith",
	"timestamp_micros", "timestamp_millis", "timestamp_seconds", "unix_micros", "unix_millis", "unix_seconds",
}

// CheckGenerating refuses what cannot define a generated column over some columns:
// a value that depends on when it is computed, and the forms that Spark refuses there.
func (e *Expr) CheckGenerating(columns schema.Schema) error {
	name, called := strings.ToLower(e.name), e.syntax == callSyntax
	refuse := func(advice string) error {
		return fmt.Errorf("%s cannot be in a generated column, as Spark refuses it there%s", e, advice)
	}
	switch _, _, shifts := splitInterval(e); {
	case e.isPresent():
		return fmt.Errorf("%s changes with time: give the column a DEFAULT instead", e)
	case called && slices.Contains(notGenerating, name), e.syntax == likeSyntax && name == "ilike":
		return refuse("")
	case called && name == "date_part" && kindOf(e, columns) == schema.Decimal:
		return refuse(": use second()")
	case e.syntax == betweenSyntax:
		return refuse(": use >= and <=")
	case e.syntax == indexSyntax && kindOf(e.args[0], columns) == schema.Map:
		return refuse(": use element_at")
	case shifts:
		return refuse(": use date_add or add_months")
	}
	for _, arg := range e.args {
		if err := arg.CheckGenerating(columns); err != nil {
			return err
		}
	}
	return nil
}

func kindOf(e *Expr, columns schema.Schema) schema.Kind {
	bound, err := Bind(e, Relation{Schema: columns})
	if err != nil {
		return schema.Void
	}
	return bound.Type().Kind
}
