package sharing

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

const maxHintDepth = 32

// hint is a node of a JSON predicate.
type hint struct {
	Op        string  `json:"op"`
	Children  []hint  `json:"children"`
	Name      string  `json:"name"`
	Value     *string `json:"value"`
	ValueType string  `json:"valueType"`
}

var (
	comparisons = map[string]string{"equal": " = ", "lessThan": " < ", "lessThanOrEqual": " <= ", "greaterThan": " > ", "greaterThanOrEqual": " >= "}
	// exactKinds leaves out floats and timestamps, whose text a client may round, or mean in its own zone.
	exactKinds = map[string]schema.Kind{"bool": schema.Boolean, "int": schema.Integer, "long": schema.Long, "string": schema.String, "date": schema.Date}
)

// filesFor selects by those conjuncts of a predicate whose meaning is certain. The client applies the whole.
func filesFor(snapshot *state.Snapshot, text string) state.Query {
	var root hint
	if json.Unmarshal([]byte(text), &root) != nil {
		return state.Query{}
	}
	conjuncts := []hint{root}
	if root.Op == "and" {
		conjuncts = root.Children
	}
	var (
		certain []string
		args    []any
	)
	for _, conjunct := range conjuncts {
		t := translation{columns: snapshot.Schema}
		if sql := t.condition(conjunct, 0); !t.isDoubtful {
			certain, args = append(certain, sql), append(args, t.args...)
		}
	}
	filter, err := engine.NewSnapshot(snapshot).Filter(engine.ParseExpr(strings.Join(certain, " AND "), args...))
	if err != nil {
		return state.Query{}
	}
	return filter.Query(nil)
}

// translation turns hints into SQL, with their literals as arguments.
type translation struct {
	columns    schema.Schema
	args       []any
	isDoubtful bool
}

func (t *translation) doubt() string {
	t.isDoubtful = true
	return ""
}

func (t *translation) condition(h hint, depth int) string {
	switch count := len(h.Children); {
	case depth > maxHintDepth:
		return t.doubt()
	case h.Op == "isNull" && count == 1:
		return "(" + t.leaf(h.Children[0]) + " IS NULL)"
	case h.Op == "not" && count == 1:
		return "(NOT " + t.condition(h.Children[0], depth+1) + ")"
	case comparisons[h.Op] != "" && count == 2 && h.Children[0].ValueType == h.Children[1].ValueType:
		return "(" + t.leaf(h.Children[0]) + comparisons[h.Op] + t.leaf(h.Children[1]) + ")"
	case (h.Op == "and" || h.Op == "or") && count > 0:
		parts := make([]string, count)
		for i, child := range h.Children {
			parts[i] = t.condition(child, depth+1)
		}
		return "(" + strings.Join(parts, " "+h.Op+" ") + ")"
	}
	return t.doubt()
}

func (t *translation) leaf(h hint) string {
	kind, isExact := exactKinds[h.ValueType]
	isMeant := func(column schema.Field) bool {
		// The spelling of a type includes its collation.
		return column.Name == h.Name && column.Type.String() == schema.Type{Kind: kind}.String()
	}
	if isExact && h.Op == "column" && slices.ContainsFunc(t.columns, isMeant) {
		return "`" + strings.ReplaceAll(h.Name, "`", "``") + "`"
	}
	if !isExact || h.Op != "literal" || h.Value == nil {
		return t.doubt()
	}
	var (
		sql, value = "?", any(*h.Value)
		err        error
	)
	switch kind {
	case schema.Boolean:
		value, err = strconv.ParseBool(*h.Value)
	case schema.Integer, schema.Long:
		value, err = strconv.ParseInt(*h.Value, 10, 64)
	case schema.Date:
		sql = "CAST(? AS DATE)"
		_, err = time.Parse(time.DateOnly, *h.Value)
	default: // a string is its text
	}
	if err != nil {
		return t.doubt()
	}
	t.args = append(t.args, value)
	return sql
}
