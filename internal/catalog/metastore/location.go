package metastore

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/storeio"
)

const (
	pathKey = "path"
	// placeholderSuffix ends the location that Spark gives to the metastore in place of the real one.
	placeholderSuffix = "-__PLACEHOLDER__"
)

// root returns where the table is, as Hadoop spells it, or "".
func (r Record) root() string {
	path := r.SerdeParameters[pathKey]
	for key, value := range r.SerdeParameters {
		if path == "" && strings.EqualFold(key, pathKey) {
			path = value
		}
	}
	if path == "" && !strings.HasSuffix(r.Location, placeholderSuffix) {
		path = r.Location
	}
	// The metastore adds its file system to the location, but not to the parameter.
	if _, rest, _ := strings.Cut(r.Location, ":"); isBare(path) && withoutHost(rest) == strings.TrimRight(path, "/") {
		path = r.Location
	}
	return path
}

func (r Record) isAt(location string) bool {
	return !isBare(r.root()) && storeio.SamePlace(fromHadoop(r.root()), location)
}

// isBare reports whether a path is on the default file system of whichever cluster reads it.
func isBare(path string) bool { return strings.HasPrefix(path, "/") }

// withoutHost takes what follows a URL's scheme.
func withoutHost(rest string) string {
	if authority, hasHost := strings.CutPrefix(rest, "//"); hasHost {
		_, path, _ := strings.Cut(authority, "/")
		rest = "/" + path
	}
	return strings.TrimRight(rest, "/")
}

// usable returns what logstore.Open takes for the location that the metastore has for a table or a schema.
func usable(location string, of any) (string, error) {
	switch {
	case redact.HoldsSecret(location):
		return "", fmt.Errorf("the location of %s holds credentials: change it to %s in the metastore", of, redact.URL(location))
	case isBare(location):
		return "", fmt.Errorf("the location of %s is %s, which does not say on which file system: change it to a URL in the metastore", of, location)
	}
	return fromHadoop(location), nil
}

// fromHadoop reads one of Hadoop's paths, which look like URLs but are not escaped. Those of
// clouds are taken so by logstore.Open too. A file URL might be decoded there, so it becomes a path.
func fromHadoop(location string) string {
	path, isFile := strings.CutPrefix(location, "file:")
	if strings.HasPrefix(path, "///") {
		path = path[len("//"):]
	}
	if !isFile || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return location
	}
	if filepath.VolumeName(path[1:]) != "" {
		path = path[1:]
	}
	return filepath.FromSlash(path)
}

// toHadoop names the disk, as a bare path would mean the cluster's default file system.
func toHadoop(location string) string {
	if !filepath.IsAbs(location) {
		return location
	}
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(location), "/")
}
