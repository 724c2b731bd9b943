package catalog

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// Directory returns the catalog in which sales.orders is the folder sales/orders below a path
// or URL. Such tables are managed: dropping one deletes its folder. A schema comes to be with
// its first table, and a table that lies elsewhere is registered by a small file.
func Directory(ctx context.Context, location string) (Catalog, error) {
	root, err := logstore.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return directory{root}, nil
}

type directory struct{ root logstore.Store }

func (d directory) url(folder string) string { return d.root.URL() + "/" + folder }

// names returns the folders in another, and the links, that can have a name.
func (d directory) names(ctx context.Context, dir string) (folders, links []string, _ error) {
	for object, err := range d.root.List(ctx, logstore.ListOptions{Dir: dir}) {
		if err != nil {
			return nil, nil, err
		}
		name, isLink := strings.CutSuffix(path.Base(object.Name), linkExtension)
		switch {
		case checkPart("table", name) != nil || strings.HasPrefix(name, "_"):
		case object.IsDir && !isLink:
			folders = append(folders, name)
		case isLink && !object.IsDir:
			links = append(links, name)
		}
	}
	return folders, links, nil
}

func (d directory) schemaFolder(ctx context.Context, schema string) (string, error) {
	schemas, err := d.Schemas(ctx)
	if err != nil {
		return "", err
	}
	return suggest.Spelling(schema, schemas, d.root.URL())
}

func (d directory) holdsTable(ctx context.Context, folder string) (bool, error) {
	for object, err := range d.root.List(ctx, logstore.ListOptions{Dir: path.Join(folder, logfile.Dir)}) {
		if err != nil || logfile.Parse(logfile.Dir+"/"+path.Base(object.Name)).Kind != logfile.Other {
			return err == nil, err
		}
	}
	return false, nil
}

func (d directory) Schemas(ctx context.Context) ([]string, error) {
	folders, _, err := d.names(ctx, "")
	return folders, err
}

func (d directory) Tables(ctx context.Context, schema string) ([]string, error) {
	dir, err := d.schemaFolder(ctx, schema)
	if err != nil {
		return nil, err
	} else if dir == "" {
		return nil, errs.New(ErrNoSchema, "%s has no folder %s", d.root.URL(), schema)
	}
	folders, tables, err := d.names(ctx, dir)
	if err != nil {
		return nil, err
	}
	isTable := make([]bool, len(folders))
	err = parallel.Each(ctx, storeio.Workers(d.root), len(folders), func(ctx context.Context, i int) (err error) {
		isTable[i], err = d.holdsTable(ctx, dir+"/"+folders[i])
		return err
	})
	for i, folder := range folders {
		if isTable[i] && !slices.Contains(tables, folder) {
			tables = append(tables, folder)
		}
	}
	return tables, err
}

// spot is where a name stands in a directory, or would.
type spot struct {
	folder   string
	hasTable bool
	// link is the name of its file, if there is one.
	link string
}

func (d directory) locate(ctx context.Context, name Name) (at spot, _ error) {
	if err := name.Check(); err != nil {
		return at, err
	}
	if strings.HasPrefix(name.Schema, "_") || strings.HasPrefix(name.Table, "_") {
		return at, fmt.Errorf("%s cannot be a name in a directory, as engines pass over folders that start with _", name)
	}
	dir, err := d.schemaFolder(ctx, name.Schema)
	if err != nil || dir == "" {
		return spot{folder: strings.ToLower(name.Schema + "/" + name.Table)}, err
	}
	folders, links, err := d.names(ctx, dir)
	if err != nil {
		return at, err
	}
	link, err := suggest.Spelling(name.Table, links, d.root.URL())
	if err != nil {
		return at, err
	} else if link != "" {
		at.link = dir + "/" + link + linkExtension
	}
	folder, err := suggest.Spelling(name.Table, folders, d.root.URL())
	if at.folder = dir + "/" + strings.ToLower(name.Table); folder != "" {
		at.folder = dir + "/" + folder
		at.hasTable, err = d.holdsTable(ctx, at.folder)
	}
	if at.hasTable && at.link != "" {
		return at, fmt.Errorf("both %s and %s claim the name %s: move one of them", d.url(at.folder), d.url(at.link), name)
	}
	return at, err
}

func (d directory) entryAt(ctx context.Context, at spot, name Name) (Entry, error) {
	switch {
	case at.hasTable:
		target := storeio.LinkTarget(d.url(at.folder))
		return Entry{Location: cmp.Or(target, d.url(at.folder)), Managed: target == ""}, nil
	case at.link != "":
		location, err := readLink(ctx, d.root, at.link)
		return Entry{Location: location}, err
	}
	return Entry{}, fmt.Errorf("%w named %s in %s", errs.ErrNoTable, name, d.root.URL())
}

func (d directory) Find(ctx context.Context, name Name) (Entry, error) {
	at, err := d.locate(ctx, name)
	if err != nil {
		return Entry{}, err
	}
	return d.entryAt(ctx, at, name)
}

func (d directory) Place(ctx context.Context, name Name) (Entry, error) {
	at, err := d.locate(ctx, name)
	if err != nil {
		return Entry{}, err
	}
	// The schema's folder is no place for tables if it is one itself, or lies in one.
	for _, folder := range []string{"", path.Dir(at.folder)} {
		if isTable, err := d.holdsTable(ctx, folder); err != nil {
			return Entry{}, err
		} else if isTable {
			return Entry{}, fmt.Errorf("%s would lie inside the table at %s", name, strings.TrimSuffix(d.url(folder), "/"))
		}
	}
	location := d.url(at.folder)
	if storeio.IsOnDisk(location) {
		location = strings.ReplaceAll(location, "%", "%25") // the URL of a folder that is missing is read as escaped
	}
	return Entry{Location: location, Managed: true}, nil
}

func (d directory) Add(ctx context.Context, name Name, location string, _ *deltalog.Snapshot) error {
	at, err := d.locate(ctx, name)
	if err != nil || storeio.SamePlace(location, d.url(at.folder)) && at.link == "" {
		return err
	}
	if !at.hasTable && at.link == "" {
		at.link = at.folder + linkExtension
		if err := createLink(ctx, d.root, at.link, location); err != nil {
			return err
		}
	}
	entry, err := d.entryAt(ctx, at, name)
	if err == nil && !storeio.SamePlace(entry.Location, location) {
		return errs.New(errs.ErrTableExists, "%s stands for %s", name, entry.Location)
	}
	return err
}

func (d directory) Remove(ctx context.Context, name Name) error {
	at, err := d.locate(ctx, name)
	if err != nil {
		return err
	}
	if at.link != "" {
		return d.root.Delete(ctx, at.link)
	}
	entry, err := d.entryAt(ctx, at, name)
	if err != nil {
		return err
	} else if !entry.Managed {
		return d.root.Delete(ctx, at.folder) // a symbolic link
	}
	store, err := logstore.Open(ctx, entry.Location)
	if err != nil {
		return err
	}
	files, err := surveyFiles(ctx, store)
	if err != nil {
		return err
	}
	return files.delete(ctx)
}
