// Package config reads deltactl's settings, from one TOML file and the environment.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/delta/delta/internal/base/suggest"
)

// FileVariable names the file, unless the command line does.
const FileVariable = "DELTACTL_CONFIG"

const maxFileBytes = 1 << 20

// Config is the settings of one command.
type Config struct {
	// Path is that of the file, which need not exist.
	Path string
	// Catalogs has each by its name in lower case.
	Catalogs map[string]*Catalog
	Maintenance
}

// Load reads the file at a path, or if that is empty, the one that the environment or the user's folder has.
func Load(path string) (*Config, error) {
	isNamed := true
	if path == "" {
		if path = os.Getenv(FileVariable); path == "" {
			path, isNamed = defaultPath(), false
		}
	}
	c := &Config{Path: path, Catalogs: map[string]*Catalog{}}
	if err := c.readFile(); err != nil && (isNamed || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("the config file %s: %w", path, err)
	}
	return c, c.readEnvironment(os.Environ())
}

func defaultPath() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "deltactl", "config.toml")
}

func (c *Config) readFile() error {
	text, err := readText(c.Path)
	if err != nil {
		return err
	}
	var content map[string]any
	if _, err := toml.Decode(text, &content); err != nil {
		// The parser's words quote the text, which may be a secret.
		failure, _ := errors.AsType[toml.ParseError](err)
		return fmt.Errorf(`line %d is not TOML: write [catalogs.NAME], and below it each setting once, as key = "value"; `+
			`a value with backslashes takes 'single quotes'`, failure.Position.Line)
	}
	readers := map[string]func(map[string]any) error{"policy": c.readPolicy, "replicas": c.readReplicas, "spark": c.readSpark}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		section, isTable := content[name].(map[string]any)
		if !isTable || readers[name] == nil && name != "catalogs" {
			return errors.New("it has settings outside a section [catalogs.NAME], [policy], [replicas] or [spark]")
		}
		if read := readers[name]; read != nil {
			if err := read(section); err != nil {
				return fmt.Errorf("[%s]: %w", name, err)
			}
		}
	}
	catalogs, _ := content["catalogs"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(catalogs)) {
		if err := c.addFromFile(name, catalogs[name]); err != nil {
			return fmt.Errorf("[catalogs.%s]: %w", name, err)
		}
	}
	return nil
}

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return "", fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	content, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return string(content), err
}

var catalogName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

func (c *Config) addFromFile(name string, section any) error {
	settings, isTable := section.(map[string]any)
	switch {
	case !isTable:
		return errors.New("it must be a section, with settings below it")
	case !catalogName.MatchString(name):
		return errors.New("a catalog's name has only letters, digits, _ and -")
	case c.spelt(name) != nil:
		return fmt.Errorf("there is a catalog %s too, and variables could not tell the two apart", c.spelt(name).Name)
	}
	catalog := c.add(name)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		switch value := settings[key]; value.(type) {
		case string, bool, int64:
			if err := catalog.set(key, fmt.Sprint(value)); err != nil {
				return err
			}
		default:
			return fmt.Errorf("%s must be text in quotes", key)
		}
	}
	return catalog.anchorPaths(filepath.Dir(c.Path))
}

func (c *Config) add(name string) *Catalog {
	catalog := &Catalog{Name: strings.ToLower(name), settings: map[string]string{}}
	c.Catalogs[catalog.Name] = catalog
	return catalog
}

// spelt finds a catalog by its name as a variable can spell it.
func (c *Config) spelt(name string) *Catalog {
	for _, catalog := range c.Catalogs {
		if strings.EqualFold(strings.ReplaceAll(catalog.Name, "-", "_"), strings.ReplaceAll(name, "-", "_")) {
			return catalog
		}
	}
	return nil
}

// Names returns those of the catalogs, in order.
func (c *Config) Names() []string { return slices.Sorted(maps.Keys(c.Catalogs)) }

// Unknown is the error for a name that no catalog has.
func (c *Config) Unknown(name string) error {
	known := "add one to " + c.Path + ", or give --config"
	if nearest := suggest.Nearest(name, c.Names()); nearest != "" {
		known = "did you mean " + nearest + "?"
	} else if len(c.Catalogs) > 0 {
		known = "the catalogs are " + strings.Join(c.Names(), ", ")
	}
	return fmt.Errorf("no catalog named %s is configured: %s", name, known)
}
