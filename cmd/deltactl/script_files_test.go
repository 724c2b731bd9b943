package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/delta/delta/internal/log/logfile"
)

// age sets the times of all files in a directory back by a month: age t.
func age(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, -1, 0)))
	}))
}

// names writes a commit that adds a path: names t 1 ../x.parquet.
func names(ts *testscript.TestScript, _ bool, args []string) {
	version, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	line := fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":9,"modificationTime":1,"dataChange":true}}`, args[2])
	ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(args[0]), logfile.CommitName(version)), []byte(line), 0o666))
}

func matches(ts *testscript.TestScript, patterns []string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(ts.MkAbs(pattern))
		if ts.Check(err); len(found) == 0 {
			ts.Fatalf("nothing matches %s", pattern)
		}
		paths = append(paths, found...)
	}
	return paths
}

// private closes the files that match to all but their owner.
func private(ts *testscript.TestScript, _ bool, patterns []string) {
	for _, path := range matches(ts, patterns) {
		ts.Check(os.Chmod(path, 0o600))
	}
}

func isPrivate(ts *testscript.TestScript, negated bool, patterns []string) {
	for _, path := range matches(ts, patterns) {
		info, err := os.Stat(path)
		if ts.Check(err); (info.Mode()&0o077 == 0) == negated {
			ts.Fatalf("%s has the mode %s", path, info.Mode())
		}
	}
}
