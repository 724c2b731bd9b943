// Package hive finds tables by name in a Hive Metastore of version 2.3 or later, and keeps
// their entries as Spark and Trino expect them. It speaks plain Thrift, without Kerberos, SASL or TLS.
//
//	lake, err := hive.New("thrift://metastore:9083", nil)
package hive

import (
	"cmp"
	"errors"
	"time"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/catalog/metastore"
)

// Options adjusts New. Nil means the defaults.
type Options struct {
	// Warehouse is the path or URL below which new tables go if their database has no location.
	Warehouse string
	// Timeout is how long one server may take over one call. If 0, it is a minute.
	Timeout time.Duration
}

// style lists partition columns among the others, as Spark does, since Hive lets nobody change an entry's keys.
var style = metastore.Style{
	// With these Hive does not list the table's files to count them.
	Parameters:  map[string]string{"numFiles": "-1", "totalSize": "-1"},
	MakesFolder: true, MaxType: 4000, MaxTableComment: 4000,
}

// New returns the catalog at thrift://host:port. Several servers of one metastore
// are separated by commas, and tried in turn. It sends no request.
func New(urls string, opts *Options) (catalog.Catalog, error) {
	opts = cmp.Or(opts, &Options{})
	if opts.Timeout < 0 {
		return nil, errors.New("the time-out of the Hive Metastore cannot be negative")
	}
	addresses, err := parseAddresses(urls)
	if err != nil {
		return nil, err
	}
	return metastore.New(service{&client{addresses: addresses, timeout: cmp.Or(opts.Timeout, time.Minute)}}, style, opts.Warehouse)
}
