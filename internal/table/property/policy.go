package property

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/internal/base/suggest"
)

// OwnPrefix starts the keys that only this engine knows, and PolicyPrefix those that say how a table is maintained.
const (
	OwnPrefix    = "delta-go."
	PolicyPrefix = OwnPrefix + "policy."
)

// The properties of a policy.
const (
	PolicyEnabled         = PolicyPrefix + "enabled"
	PolicyCompact         = PolicyPrefix + "compact"
	PolicyCompactMinFiles = PolicyPrefix + "compactMinFiles"
	PolicyZOrderBy        = PolicyPrefix + "zorderBy"
	PolicyCheckpoint      = PolicyPrefix + "checkpoint"
	PolicyCleanLog        = PolicyPrefix + "cleanLog"
	PolicyVacuum          = PolicyPrefix + "vacuum"
	PolicyVacuumEvery     = PolicyPrefix + "vacuumEvery"
	PolicyRetainRowsBy    = PolicyPrefix + "retainRowsBy"
	PolicyRetainRowsFor   = PolicyPrefix + "retainRowsFor"
	PolicyRetainRowsEvery = PolicyPrefix + "retainRowsEvery"
	PolicyIceberg         = PolicyPrefix + "iceberg"
	PolicyIndex           = PolicyPrefix + "index"
	PolicyRules           = PolicyPrefix + "rules"
	PolicyRulesEvery      = PolicyPrefix + "rulesEvery"
	PolicyReplicateTo     = PolicyPrefix + "replicateTo"
)

var policies = map[string]spec{
	PolicyEnabled:         {"true", isBool},
	PolicyCompact:         {"true", isBool},
	PolicyCompactMinFiles: {"8", atLeast(2)},
	PolicyZOrderBy:        {},
	PolicyCheckpoint:      {"true", isBool},
	PolicyCleanLog:        {"false", isBool},
	PolicyVacuum:          {"false", isBool},
	PolicyVacuumEvery:     {"interval 1 day", isInterval},
	PolicyRetainRowsBy:    {},
	PolicyRetainRowsFor:   {"", isPositiveInterval},
	PolicyRetainRowsEvery: {"interval 1 hour", isInterval},
	PolicyIceberg:         {"true", isBool},
	PolicyIndex:           {"true", isBool},
	PolicyRules:           {},
	PolicyRulesEvery:      {"interval 1 hour", isInterval},
	PolicyReplicateTo:     {},
}

func init() {
	maps.Copy(known, policies)
	advisory = slices.AppendSeq(advisory, maps.Keys(policies))
}

func isPositiveInterval(value string) error {
	length, err := parseInterval(value)
	if err == nil && length == 0 {
		return errors.New("it must be longer than 0")
	}
	return err
}

// PolicyKey returns the property for a name without the prefix, in any letter case.
func PolicyKey(name string) (string, error) {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(policies)) {
		if strings.EqualFold(key, PolicyPrefix+name) {
			return key, nil
		}
		names = append(names, strings.TrimPrefix(key, PolicyPrefix))
	}
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return "", fmt.Errorf("a policy has no setting %.60q; did you mean %s?", name, nearest)
	}
	return "", fmt.Errorf("a policy has no setting %.60q: use %s", name, strings.Join(names, ", "))
}

// Policy returns a table's, over some defaults. Other engines check none of its keys or values, so
// this does: a default must not take the place of a mistyped setting that was meant to turn it off.
func (m Map) Policy(defaults Map) (Map, error) {
	policy := Map{}
	maps.Copy(policy, defaults)
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if !seemsOurs(key) {
			continue
		}
		spelt, err := Spell(key)
		if err != nil {
			return nil, err
		} else if spelt != key {
			return nil, fmt.Errorf("the table property %s must be spelt %s", key, spelt)
		}
		if _, isPolicy := policies[key]; isPolicy {
			policy[key] = m[key]
		}
	}
	return policy, policy.Check()
}

// seemsOurs also holds for the likely slips in the prefix itself.
func seemsOurs(key string) bool {
	lower := strings.ToLower(strings.Trim(key, " '\"`"))
	return slices.ContainsFunc([]string{OwnPrefix, "deltago.", "delta_go.", "delta.go."}, func(prefix string) bool { return strings.HasPrefix(lower, prefix) })
}
