package storeio

import (
	"errors"
	"io/fs"
)

// outage is a store's failure to answer, which says nothing about the file.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// FromStore marks an error that a store returned, for IsOutage.
func FromStore(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return outage{err}
}

// IsOutage tells a failure of the store from a file that is missing or damaged.
func IsOutage(err error) bool {
	_, failed := errors.AsType[outage](err)
	return failed
}
