package sharing

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

const maxPageItems = 1000

// item is a share, a schema or a table.
type item struct {
	Name   string `json:"name"`
	Schema string `json:"schema,omitempty"`
	Share  string `json:"share,omitempty"`
}

func (i item) key() string { return i.Schema + "." + i.Name }

type page struct {
	Items []item `json:"items"`
	Next  string `json:"nextPageToken,omitempty"`
}

func listShares(c *door.Call) error { return sendPage(c, []item{{Name: shareName}}) }

func getShare(c *door.Call) error {
	return c.JSON(http.StatusOK, map[string]item{"share": {Name: shareName}})
}

func (a *api) listSchemas(c *door.Call) error {
	items, err := a.readable(c)
	if err != nil {
		return err
	}
	for i, table := range items {
		items[i] = item{Name: table.Schema, Share: shareName}
	}
	return sendPage(c, items)
}

func (a *api) listTables(c *door.Call) error {
	tables, err := a.readable(c)
	if err != nil {
		return err
	}
	if schema := c.R.PathValue("schema"); schema != "" {
		if tables = slices.DeleteFunc(tables, func(table item) bool { return table.Schema != schema }); len(tables) == 0 {
			return door.Errorf(http.StatusNotFound, "there is no schema named %s with a table that you may read", schema)
		}
	}
	return sendPage(c, tables)
}

func (a *api) readable(c *door.Call) ([]item, error) {
	names, err := a.Lake.Names(c.R.Context())
	tables := []item{}
	for _, name := range c.Caller.Readable(names) {
		levels, table := a.names.Split(name)
		tables = append(tables, item{table, strings.Join(levels, levelSeparator), shareName})
	}
	return tables, err
}

// sendPage takes the last key of a page as its token, so that tables which come and go shift no others.
func sendPage(c *door.Call, items []item) error {
	query, size := c.R.URL.Query(), maxPageItems
	if text := query.Get("maxResults"); text != "" {
		asked, err := strconv.Atoi(text)
		if err != nil || asked < 0 {
			return refuse("maxResults is a number that is not negative")
		}
		size = min(asked, size)
	}
	after, err := base64.RawURLEncoding.DecodeString(query.Get("pageToken"))
	if err != nil {
		return refuse("pageToken is not one that a listing has given")
	}
	items = slices.DeleteFunc(items, func(i item) bool { return i.key() <= string(after) })
	slices.SortFunc(items, func(a, b item) int { return strings.Compare(a.key(), b.key()) })
	items = slices.Compact(items)
	reply := page{Items: items[:min(size, len(items))]}
	if size > 0 && len(items) > size {
		reply.Next = base64.RawURLEncoding.EncodeToString([]byte(items[size-1].key()))
	}
	return c.JSON(http.StatusOK, reply)
}
