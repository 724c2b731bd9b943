package icebergapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

// below returns the caller's tables at any depth of a namespace, with or without the view: to tell would open each.
// A namespace that has none does not exist.
func (a *api) below(c *door.Call, levels []string) (tables []identifier, _ error) {
	names, err := a.Lake.Names(c.R.Context())
	if err != nil {
		return nil, err
	}
	for _, name := range c.Caller.Readable(names) {
		if own, table := a.names.Split(name); len(own) >= len(levels) && slices.Equal(own[:len(levels)], levels) {
			tables = append(tables, identifier{own, table})
		}
	}
	if len(tables) == 0 && len(levels) > 0 {
		message := "there is no namespace named " + strings.Join(levels, ".") + " with a table that you may read"
		return nil, &door.Error{Status: http.StatusNotFound, Code: "NoSuchNamespaceException", Message: message}
	}
	return tables, nil
}

func (a *api) listNamespaces(c *door.Call) error {
	// PyIceberg escapes this twice. No name holds a percent sign, so nothing else is changed.
	text, err := url.PathUnescape(c.R.URL.Query().Get("parent"))
	if err != nil {
		return door.Errorf(http.StatusBadRequest, "parent is no name of a namespace")
	}
	var parent []string
	if text != "" {
		parent = strings.Split(text, levelSeparator)
	}
	tables, err := a.below(c, parent)
	if err != nil {
		return err
	}
	children := [][]string{}
	for _, table := range tables {
		if len(table.Namespace) > len(parent) {
			children = append(children, table.Namespace[:len(parent)+1])
		}
	}
	slices.SortFunc(children, slices.Compare)
	return c.JSON(http.StatusOK, object{"namespaces": slices.CompactFunc(children, slices.Equal)})
}

func (a *api) loadNamespace(c *door.Call) error {
	if _, err := a.below(c, levelsOf(c.R)); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, object{"namespace": levelsOf(c.R), "properties": object{}})
}

func (a *api) namespaceExists(c *door.Call) error {
	if _, err := a.below(c, levelsOf(c.R)); err != nil {
		return err
	}
	c.W.WriteHeader(http.StatusNoContent)
	return nil
}
