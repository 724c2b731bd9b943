package config

import (
	"fmt"
	"slices"
	"strings"
)

// variablePrefix is followed by a catalog's name and a key, as in DELTACTL_CATALOG_MAIN_TOKEN.
const variablePrefix = "DELTACTL_CATALOG_"

// readEnvironment sets what the file lacks, and overrides what it has.
func (c *Config) readEnvironment(environ []string) error {
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		variable, value, _ := strings.Cut(entry, "=")
		rest, isOurs := strings.CutPrefix(variable, variablePrefix)
		if !isOurs || value == "" {
			continue
		}
		name, key := splitVariable(strings.ToLower(rest))
		if !catalogName.MatchString(name) {
			return fmt.Errorf("the variable %s is no %sNAME_KEY, where KEY is one of %s", variable, variablePrefix, strings.ToUpper(strings.Join(keys, ", ")))
		}
		catalog := c.spelt(name)
		if catalog == nil {
			catalog = c.add(name)
		}
		catalog.settings[key] = value
	}
	return nil
}

// splitVariable takes the longest key that fits, as TOKEN_URL ends like URL.
func splitVariable(text string) (name, key string) {
	for _, candidate := range keys {
		if before, fits := strings.CutSuffix(text, "_"+candidate); fits && len(candidate) > len(key) {
			name, key = before, candidate
		}
	}
	return name, key
}
