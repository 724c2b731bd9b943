package alter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// SetComment sets the table's description.
func SetComment(comment string) Change {
	parameters := map[string]string{"properties": commit.Parameter(map[string]string{"comment": comment})}
	return Change{"SET TBLPROPERTIES", parameters, func(_ *alteration, d *meta.Draft) error {
		d.Description = comment
		return nil
	}}
}

// SetProperties sets table properties, and raises the protocol as far as they need.
func SetProperties(properties map[string]string) Change {
	properties = maps.Clone(properties)
	return Change{"SET TBLPROPERTIES", map[string]string{"properties": commit.Parameter(properties)}, func(a *alteration, d *meta.Draft) error {
		return a.setProperties(d, properties)
	}}
}

func (a *alteration) setProperties(d *meta.Draft, properties map[string]string) error {
	for name := range property.Map(properties).Constraints() {
		if constraintKey(d, name) != "" {
			return fmt.Errorf("the table already has a constraint named %s; drop it first", name)
		}
		a.newConstraints = append(a.newConstraints, strings.ToLower(name))
	}
	return d.AlterProperties(properties)
}

// UnsetProperties removes table properties, if they are set. It never lowers the protocol.
func UnsetProperties(keys ...string) Change {
	parameters := map[string]string{"properties": commit.Parameter(keys), "ifExists": "true"}
	return Change{"UNSET TBLPROPERTIES", parameters, func(_ *alteration, d *meta.Draft) error {
		for _, given := range keys {
			key, err := property.SpellSettable(given)
			// A key that another engine set can be removed without our knowing it.
			if _, isSet := d.Properties[given]; isSet && !property.IsMaintained(given) {
				key, err = given, nil
			} else if strings.HasPrefix(key, property.FeaturePrefix) {
				err = fmt.Errorf("cannot unset %s: a table feature is removed with alter drop-feature (alter.DropFeature)", key)
			}
			if err != nil {
				return err
			}
			delete(d.Properties, key)
		}
		return nil
	}}
}

// AddConstraint adds a CHECK constraint, which every existing row must make true.
// It raises the protocol's writer version if it has to.
func AddConstraint(name, predicate string) Change {
	return Change{"ADD CONSTRAINT", map[string]string{"name": name, "expr": predicate}, func(a *alteration, d *meta.Draft) error {
		if name == "" {
			return errors.New("a constraint needs a name")
		}
		parsed, err := expr.ParseStrictly(predicate)
		if err == nil {
			_, err = expr.Bind(parsed, expr.Relation{Schema: d.Schema})
		}
		if err != nil {
			return fmt.Errorf("constraint %s: %w", name, err)
		}
		return a.setProperties(d, map[string]string{property.ConstraintPrefix + name: predicate})
	}}
}

// DropConstraint removes a CHECK constraint.
func DropConstraint(name string) Change {
	return Change{"DROP CONSTRAINT", map[string]string{"name": name, "existed": "true"}, func(_ *alteration, d *meta.Draft) error {
		key := constraintKey(d, name)
		if key == "" {
			return fmt.Errorf("the table has no constraint named %s; it has %q", name, slices.Sorted(maps.Keys(d.Properties.Constraints())))
		}
		delete(d.Properties, key)
		return nil
	}}
}

// constraintKey returns the property that holds a constraint, or "".
func constraintKey(d *meta.Draft, name string) string {
	for key := range d.Properties {
		if strings.EqualFold(key, property.ConstraintPrefix+name) {
			return key
		}
	}
	return ""
}

// ClusterBy sets the clustering columns; none ends clustering. It moves no rows,
// and raises the protocol's writer version if it has to.
func ClusterBy(columns ...string) Change {
	return Change{"CLUSTER BY", map[string]string{"newClusteringColumns": strings.Join(columns, ",")}, func(a *alteration, d *meta.Draft) error {
		if len(columns) == 0 && len(a.tx.Clustering()) == 0 {
			return nil
		}
		domain, err := a.tx.Table.ClusterBy(columns)
		if err != nil {
			return err
		}
		d.Features, a.tx.Domains = append(d.Features, features.Clustering), nil
		if before, _ := a.tx.Read.Domain(domain.Domain); before != domain.Configuration {
			a.tx.Domains = []*actions.DomainMetadata{domain}
		}
		return nil
	}}
}
