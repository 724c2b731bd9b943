package cases

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const datMarker = "test_case_info.json"

func loadDAT(root string) (cases []Case, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != datMarker {
			return err
		}
		found, err := loadDATTable(filepath.Dir(filepath.Join(root, path)))
		cases = append(cases, found...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading cases from %s: %w", root, err)
	}
	return cases, nil
}

func loadDATTable(dir string) (cases []Case, err error) {
	var info struct{ Name string }
	if err := readJSON(filepath.Join(dir, datMarker), &info); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "expected"))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		// The layout has no tags, but each of its tables is named for what it tests.
		c := Case{Name: info.Name + " " + entry.Name(), Table: filepath.Join(dir, "delta"), Features: []string{info.Name}}
		expected := filepath.Join(dir, "expected", entry.Name())
		if entry.Name() != "latest" {
			version, err := strconv.ParseInt(strings.TrimPrefix(entry.Name(), "v"), 10, 64)
			if err != nil {
				return nil, fmt.Errorf("%s is named neither latest nor for a version", expected)
			}
			c.Version = &version
		}
		if err := readJSON(filepath.Join(expected, "table_version_metadata.json"), &c.Expect); err != nil {
			return nil, err
		}
		c.Expect.Data = filepath.Join(expected, "table_content")
		// Early releases give the name a suffix.
		if _, err := os.Stat(c.Expect.Data + ".parquet"); err == nil {
			c.Expect.Data += ".parquet"
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s expects no version", dir)
	}
	return cases, nil
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
