package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// notGenerating lists our other functions that Delta on Spark refuses in a generated column.
var notGenerating = strings.Fields(`
	array_append array_compact array_insert array_prepend array_size array_sort assert_true btrim contains convert_timezone csc
	current_timezone date_from_unix_date dayname endswith equal_null get is_variant_null json_array_length json_object_keys
	map_contains_key monthname nullif nullifzero parse_json raise_error regexp_count regexp_extract_all regexp_instr regexp_substr
	schema_of_variant sec split_part startswith timestamp_micros timestamp_millis timestamp_seconds to_variant_object
	try_add try_divide try_element_at try_make_timestamp try_mod try_multiply try_parse_json try_subtract try_url_decode
	try_variant_get unix_date unix_micros unix_millis unix_seconds url_decode url_encode variant_get width_bucket zeroifnull
	collate collation collation_key make_dt_interval make_ym_interval`)

// CheckGenerating refuses what cannot define a generated column over some columns:
// a value that depends on when it is computed, and the forms that Spark refuses there.
func (e *Expr) CheckGenerating(columns schema.Schema) error {
	name, called := strings.ToLower(e.name), e.syntax == callSyntax
	refuse := func(advice string) error {
		return fmt.Errorf("%s cannot be in a generated column, as Spark refuses it there%s", e, advice)
	}
	isSpan := func(part *Expr) bool { return part.syntax == intervalSyntax || kindOf(part, columns).IsInterval() }
	switch {
	case e.isPresent():
		return fmt.Errorf("%s changes with time: give the column a DEFAULT instead", e)
	case e.IsVolatile():
		return e.CheckRepeatable("a generated column")
	case called && slices.Contains(notGenerating, name), e.takesLambdas(), e.syntax == likeSyntax && name != "like" && name != "rlike",
		called && len(e.args) == 2 && slices.Contains([]string{"ceil", "ceiling", "floor", "decode"}, name):
		return refuse("")
	case called && name == "date_part" && kindOf(e, columns) == schema.Decimal:
		return refuse(": use second()")
	case called && name == "date_part" && len(e.args) > 0 && strings.EqualFold(fmt.Sprint(e.args[0].value), "yearofweek"):
		return refuse("")
	case e.syntax == betweenSyntax:
		return refuse(": use >= and <=")
	case e.syntax == indexSyntax && kindOf(e.args[0], columns) == schema.Map:
		return refuse(": use element_at")
	case e.syntax == binarySyntax && name == "-" && isSpan(e):
		return refuse(": use datediff or timestampdiff")
	case e.syntax == binarySyntax && slices.ContainsFunc(e.args, isSpan):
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
