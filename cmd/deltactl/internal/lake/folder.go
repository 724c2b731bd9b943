package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strings"
	"sync"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// InFolder returns the lake in which sales.orders is the folder sales/orders below a path or URL.
func InFolder(ctx context.Context, location string, options Options) (*Lake, error) {
	root, err := logstore.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return &Lake{Label: root.URL(), source: &folder{root: root, paths: storeio.NewResolver(root, nil), options: options}, options: options}, nil
}

type folder struct {
	root    logstore.Store
	paths   *storeio.Resolver
	options Options

	mu sync.Mutex
	// shared is the root as the options open it, once a table has been.
	shared logstore.Store
}

// names looks into no table, and follows no link.
func (f *folder) names(ctx context.Context, isVouched Vouch) (names []string, _ error) {
	var mu sync.Mutex
	for dirs, depth := []string{""}, 0; len(dirs) > 0 && depth <= maxDepth; depth++ {
		var below []string
		err := parallel.Each(ctx, storeio.Workers(f.root), len(dirs), func(ctx context.Context, i int) error {
			name := strings.ReplaceAll(dirs[i], "/", ".")
			isTable, children, err := f.look(ctx, dirs[i], name != "" && isVouched(ctx, name))
			if name != "" && errors.Is(err, fs.ErrPermission) {
				cmp.Or(f.options.Logger, slog.Default()).WarnContext(ctx, "a folder is left out of the lake", "error", err)
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			if below = append(below, children...); isTable {
				names = append(names, name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		dirs = below
	}
	return names, nil
}

func (f *folder) look(ctx context.Context, dir string, isVouched bool) (isTable bool, children []string, _ error) {
	if isVouched {
		return true, nil, nil
	}
	for object, err := range f.root.List(ctx, logstore.ListOptions{Dir: dir}) {
		switch name := path.Base(object.Name); {
		case err != nil:
			return false, nil, err
		case name == logfile.Dir && dir == "":
			return false, nil, fmt.Errorf("%s is a table: give the folder that holds it", f.root.URL())
		case name == logfile.Dir:
			return true, nil, nil
		case object.IsDir && checkPart(name) == nil && !f.paths.BehindLink(object.Name):
			children = append(children, object.Name)
		}
	}
	return false, children, nil
}

func (f *folder) files(_ context.Context, parts []string) (Files, error) {
	dir := strings.Join(parts, "/")
	if f.paths.BehindLink(dir) || f.paths.BehindLink(dir+"/"+logfile.Dir) {
		return Files{}, fmt.Errorf("%w: a link is not followed", errs.ErrNoTable)
	}
	return Files{Store: f.root, Prefix: dir + "/"}, nil
}

func (f *folder) store(ctx context.Context, parts []string) (logstore.Store, string, error) {
	files, err := f.files(ctx, parts)
	if err != nil {
		return nil, "", err
	}
	store, err := f.open(ctx, f.root.URL()+"/"+strings.TrimSuffix(files.Prefix, "/"))
	return store, f.root.URL(), err
}

// open gives all tables one client where it can. Each of their own would look for credentials, and keep connections.
func (f *folder) open(ctx context.Context, location string) (logstore.Store, error) {
	shared, err := f.sharedStore(ctx)
	if err != nil {
		return nil, err
	}
	if bucket, ok := shared.(logstore.Rerooter); ok {
		_, rest, _ := strings.Cut(location, "://")
		_, below, _ := strings.Cut(rest, "/")
		if store := bucket.Reroot("/" + below); store.URL() == location {
			return store, nil
		}
	}
	return f.options.openStore(ctx, location)
}

func (f *folder) sharedStore(ctx context.Context) (logstore.Store, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.shared == nil {
		store, err := f.options.openStore(context.WithoutCancel(ctx), f.root.URL())
		if err != nil {
			return nil, err
		}
		f.shared = store
	}
	return f.shared, nil
}
