// Package access decides what the bearer of a token may do.
package access

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Level is how much may be done with a table. Admin includes the others, and Write does not include Read.
type Level string

// The levels.
const (
	Read  Level = "read"
	Write Level = "write"
	Admin Level = "admin"
)

// Everything is the pattern of all tables.
const Everything = "*"

// Grant is a level on the tables whose names fit a pattern, in which * stands for any text.
type Grant struct {
	Level   Level
	Pattern string
	matcher *regexp.Regexp
}

// ParseGrant reads LEVEL:PATTERN.
func ParseGrant(text string) (Grant, error) {
	level, pattern, _ := strings.Cut(text, ":")
	g := Grant{Level: Level(strings.ToLower(level)), Pattern: pattern}
	if !slices.Contains([]Level{Read, Write, Admin}, g.Level) || pattern == "" || strings.ContainsAny(pattern, `/\:,?`) || strings.TrimSpace(pattern) != pattern {
		return g, fmt.Errorf("%q is no grant: write read, write or admin, a colon, and one pattern of names, as in read:sales.*", text)
	}
	var err error
	g.matcher, err = regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
	return g, err
}

// MarshalText spells the grant as ParseGrant reads it.
func (g Grant) MarshalText() ([]byte, error) { return []byte(string(g.Level) + ":" + g.Pattern), nil }

// UnmarshalText is ParseGrant.
func (g *Grant) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGrant(string(text))
	return err
}

// Caller is whoever has sent a request.
type Caller struct {
	// Name is that of the token, or empty on a server without tokens.
	Name   string
	grants []Grant
}

// Anyone is the caller on a server without tokens.
func Anyone() *Caller { return &Caller{grants: []Grant{adminOfAll}} }

var adminOfAll, _ = ParseGrant(string(Admin) + ":" + Everything)

// May reports whether the caller has a level on a table. As no name holds a *, only a grant on all has Everything.
// Letter case counts, since two folders may differ by it alone.
func (c *Caller) May(level Level, table string) bool {
	return slices.ContainsFunc(c.grants, func(g Grant) bool { return (g.Level == level || g.Level == Admin) && g.matcher.MatchString(table) })
}

// Readable returns those of some tables that the caller may read.
func (c *Caller) Readable(tables []string) []string {
	return slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !c.May(Read, table) })
}
