// Package glue finds tables by name in the AWS Glue Data Catalog, and keeps their
// entries as Athena, Spark and Trino expect them. Import logstore/s3 for the tables' files.
//
//	lake, err := glue.New(ctx, &glue.Options{Region: "eu-west-1"})
package glue

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/catalog/metastore"
)

// Options adjusts New. Nil means the defaults.
type Options struct {
	// Config takes the place of the standard AWS settings.
	Config *aws.Config
	// Region and Endpoint take the place of those in the settings.
	Region, Endpoint string
	// CatalogID is that of the caller's own account if empty.
	CatalogID string
	// Warehouse is the path or URL below which new tables go if their database has no location.
	Warehouse string
}

var style = metastore.Style{
	Parameters:    map[string]string{metastore.FormatKey: "delta"},
	PartitionKeys: true, MaxType: 131072, MaxTableComment: 2048,
}

// New returns a catalog. It sends no request.
func New(ctx context.Context, opts *Options) (catalog.Catalog, error) {
	opts = cmp.Or(opts, &Options{})
	c, err := newClient(ctx, opts)
	if err != nil {
		return nil, err
	}
	return metastore.New(service{c}, style, opts.Warehouse)
}
