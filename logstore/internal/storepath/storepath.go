// Package storepath holds the rules for names that every store shares.
package storepath

import (
	"fmt"
	"io/fs"
	"strings"
)

// Check refuses a file name that is empty or could leave the store's root.
func Check(name string) error {
	if name == "" || strings.HasPrefix(name, "/") || strings.HasSuffix(name, "/") ||
		strings.Contains("/"+name+"/", "/../") {
		return Invalid(name)
	}
	return nil
}

// CheckDir is Check for a directory, where "" is the root.
func CheckDir(dir string) error {
	if dir == "" {
		return nil
	}
	return Check(dir)
}

// Invalid is the error for a name that Check refuses.
func Invalid(name string) error {
	return fmt.Errorf("%q does not name a file inside the store: %w", name, fs.ErrInvalid)
}

// Prefix returns what the name of everything in dir starts with.
func Prefix(dir string) string {
	if dir == "" {
		return ""
	}
	return dir + "/"
}
