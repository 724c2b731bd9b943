package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/table/property"
)

// Maintenance is the sections [policy], [replicas] and [spark].
type Maintenance struct {
	// Defaults has the policy's properties for the tables that do not set them.
	Defaults property.Map
	// Replicas has the location of each by its name in a policy.
	Replicas map[string]string
	// SparkCommand, unless empty, is handed the rewrites of more than SparkAbove bytes.
	SparkCommand []string
	SparkAbove   int64
}

func (c *Config) readPolicy(settings map[string]any) error {
	c.Defaults = property.Map{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		key, err := property.PolicyKey(name)
		if err != nil {
			return err
		}
		switch value := settings[name]; value.(type) {
		case string, bool, int64:
			c.Defaults[key] = fmt.Sprint(value)
		default:
			return fmt.Errorf("%s must be text in quotes", name)
		}
	}
	return c.Defaults.Check()
}

func (c *Config) readReplicas(settings map[string]any) error {
	c.Replicas = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		location, _ := settings[name].(string)
		if location == "" || !catalogName.MatchString(name) {
			return errors.New(`write each as NAME = "LOCATION", with only letters, digits, _ and - in the name`)
		} else if redact.HoldsSecret(location) {
			return fmt.Errorf("the URL of %s cannot hold credentials: give them through the environment", name)
		}
		anchored, err := anchor(location, filepath.Dir(c.Path))
		if err != nil {
			return err
		}
		c.Replicas[name] = anchored
	}
	return nil
}

func (c *Config) readSpark(settings map[string]any) error {
	usage := errors.New(`it takes command = ["PROGRAM", "ARGUMENT", ...] and above = "SIZE", such as "100gb"`)
	words, _ := settings["command"].([]any)
	above, err := property.ParseSize(fmt.Sprint(settings["above"]))
	if err != nil || above <= 0 || len(words) == 0 || len(settings) != 2 {
		return usage
	}
	for _, word := range words {
		text, isText := word.(string)
		if !isText {
			return usage
		}
		c.SparkCommand = append(c.SparkCommand, text)
	}
	c.SparkAbove = above
	return nil
}
