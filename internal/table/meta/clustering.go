package meta

import (
	"errors"
	"fmt"
	"slices"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
)

// ClusteringDomain is the metadata domain that names the clustering columns.
const ClusteringDomain = "delta.clustering"

// maxClusteringColumns is the limit of Delta on Spark.
const maxClusteringColumns = 4

// ClusterBy returns the action that makes the named columns the clustering columns.
func (t *Table) ClusterBy(names []string) (*actions.DomainMetadata, error) {
	if len(t.Partitions) > 0 {
		return nil, errors.New("a table can be partitioned or clustered, not both: to move one from partitions to clustering, use deltactl alter cluster-by (alter.Repartition)")
	}
	if len(names) > maxClusteringColumns {
		return nil, fmt.Errorf("a table can have at most %d clustering columns", maxClusteringColumns)
	}
	physical := [][]string{}
	for _, name := range names {
		path, err := ResolveText(t.Schema, name)
		if err != nil {
			return nil, fmt.Errorf("cannot cluster by %s: %w", name, err)
		}
		if leaf := path[len(path)-1].Type; !HasBounds(leaf) {
			return nil, fmt.Errorf("cannot cluster by %s: a column of type %s has no bounds in the statistics", name, leaf)
		}
		if slices.ContainsFunc(physical, func(other []string) bool { return slices.Equal(other, t.PhysicalPath(path)) }) {
			return nil, fmt.Errorf("cannot cluster by %s twice", name)
		}
		physical = append(physical, t.PhysicalPath(path))
	}
	configuration, err := json.Marshal(map[string][][]string{"clusteringColumns": physical})
	return &actions.DomainMetadata{Domain: ClusteringDomain, Configuration: string(configuration)}, err
}

// ClusteringColumns returns the columns that the clustering domain names.
func (t *Table) ClusteringColumns(configuration string) [][]schema.Field {
	var domain struct {
		Columns []json.RawMessage `json:"clusteringColumns"`
	}
	if json.Unmarshal([]byte(configuration), &domain) != nil {
		return nil
	}
	var columns [][]schema.Field
	for _, raw := range domain.Columns {
		// Spark writes each column as a path, and the protocol shows a bare name.
		physical := make([]string, 1)
		if json.Unmarshal(raw, &physical[0]) != nil && json.Unmarshal(raw, &physical) != nil {
			continue
		}
		for path := range Paths(t.Schema) {
			if slices.Equal(t.PhysicalPath(path), physical) {
				columns = append(columns, path)
			}
		}
	}
	return columns
}

// HasBounds reports whether file statistics hold a minimum and maximum for a type.
func HasBounds(t schema.Type) bool {
	return t.Kind >= schema.Byte && t.Kind <= schema.TimestampNTZ && t.Kind != schema.Binary
}
