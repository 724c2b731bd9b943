//go:build !linux && !darwin && !windows

package logstore

import "errors"

func renameNoReplace(_, _ string) error { return errors.ErrUnsupported }
