package deltalog

import "github.com/delta/delta/actions/schema"

// Definition describes a new table. It gets the lowest protocol that its
// columns and properties need.
type Definition struct {
	Schema schema.Schema
	// PartitionBy and ClusterBy name columns. A table has one or the other. PartitionBy also takes
	// year(c), month(c), day(c), hour(c), bucket(n, c) and truncate(n, c), which add a generated column.
	PartitionBy, ClusterBy []string
	// Properties such as delta.appendOnly. A CHECK constraint is a predicate under
	// the key delta.constraints.NAME.
	Properties        map[string]string
	Name, Description string
}
