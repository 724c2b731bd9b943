package engine

import (
	"maps"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
)

// Definition describes a new table. It converts to and from deltalog.Definition.
type Definition struct {
	Schema                 schema.Schema
	PartitionBy, ClusterBy []string
	Properties             map[string]string
	Name, Description      string
}

func (d Definition) clone() *Definition {
	d.Schema, d.Properties = d.Schema.Clone(), maps.Clone(d.Properties)
	d.PartitionBy, d.ClusterBy = slices.Clone(d.PartitionBy), slices.Clone(d.ClusterBy)
	return &d
}

// applyTo makes a transaction create the table, or replace the definition of the one that it has read.
func (d Definition) applyTo(tx *commit.Txn) (err error) {
	draft, wasClustered := meta.NewDraft(), tx.Read.Exists() && len(tx.Clustering()) > 0
	if draft.Schema = d.Schema; tx.Read.Exists() {
		draft = successorOf(tx.Table, d.Schema)
	}
	draft.Name, draft.Description = d.Name, d.Description
	if err := draft.Partition(d.PartitionBy); err != nil {
		return err
	}
	if len(d.ClusterBy) > 0 {
		draft.Features = append(draft.Features, features.Clustering)
	}
	if err := draft.SetProperties(d.Properties); err != nil {
		return err
	}
	if err := tx.MeetCatalogsDemands(draft); err != nil {
		return err
	}
	if tx.Table, err = draft.Finish(tx.Read.Log.Env); err != nil {
		return err
	}
	if len(d.ClusterBy) > 0 || wasClustered {
		domain, err := tx.Table.ClusterBy(d.ClusterBy)
		if err != nil {
			return err
		}
		tx.Domains = append(tx.Domains, domain)
	}
	if err := tx.CheckClustering(); err != nil {
		return err
	}
	// A rule that cannot be evaluated would make a table that nobody can write to.
	_, err = write.NewChecker(tx.Table)
	return err
}

func (d Definition) parameters(table *meta.Table) map[string]string {
	return map[string]string{
		"partitionBy": NameList(table.Metadata.PartitionColumns),
		"clusterBy":   NameList(d.ClusterBy),
		"properties":  commit.Parameter(table.Properties),
	}
}

// NameList spells column names as a parameter of a commit.
func NameList(names []string) string { return commit.Parameter(append([]string{}, names...)) }
