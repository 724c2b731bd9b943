package parquetio

import (
	"slices"
	"strings"
)

// A group with more children than wideGroup is not searched, which for each of them would take quadratic time.
const wideGroup = 32

type childIndex struct {
	byName map[string]*node
	byID   map[int32]*node
}

func (n *node) indexChildren() {
	if len(n.children) <= wideGroup {
		return
	}
	n.named = &childIndex{byName: make(map[string]*node, len(n.children)), byID: map[int32]*node{}}
	for _, child := range slices.Backward(n.children) {
		if n.named.byName[child.name] = child; child.hasID {
			n.named.byID[child.id] = child
		}
	}
}

// child prefers the exact spelling of a name.
func (n *node) child(name string) (found *node) {
	if n.named != nil {
		found = n.named.byName[name]
	} else {
		found = n.childWhere(func(c *node) bool { return c.name == name })
	}
	if found != nil {
		return found
	}
	return n.childWhere(func(c *node) bool { return strings.EqualFold(c.name, name) })
}

func (n *node) childWithID(id int32) *node {
	if n.named != nil {
		return n.named.byID[id]
	}
	return n.childWhere(func(c *node) bool { return c.hasID && c.id == id })
}

func (n *node) childWhere(matches func(*node) bool) *node {
	if i := slices.IndexFunc(n.children, matches); i >= 0 {
		return n.children[i]
	}
	return nil
}
