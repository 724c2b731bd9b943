package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

const (
	linkExtension = ".link.json"
	linkFormat    = 1
)

// link is the file by which a directory names a table that lies elsewhere.
type link struct {
	FormatVersion int    `json:"formatVersion"`
	Location      string `json:"location"`
}

// createLink leaves a link that is there as it is.
func createLink(ctx context.Context, root logstore.Store, name, location string) error {
	if err := checkReach(root, location); err != nil {
		return err
	}
	content, err := json.Marshal(link{linkFormat, location})
	if err == nil {
		err = root.Create(ctx, name, append(content, '\n'))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func readLink(ctx context.Context, root logstore.Store, name string) (location string, _ error) {
	content, err := logstore.ReadAll(ctx, root, name)
	if err != nil {
		return "", err
	}
	var found link
	switch err := errs.Decoding(func() error { return json.Unmarshal(content, &found) }); {
	case err != nil:
		return "", fmt.Errorf("%s/%s is damaged: %w", root.URL(), name, err)
	case found.FormatVersion != linkFormat:
		return "", fmt.Errorf("%s/%s is in format %d, and this build reads format %d", root.URL(), name, found.FormatVersion, linkFormat)
	}
	return found.Location, checkReach(root, found.Location)
}

// checkReach keeps whoever writes to a bucket from the disks of its readers.
func checkReach(root logstore.Store, location string) error {
	if storeio.IsOnDisk(location) && !storeio.IsOnDisk(root.URL()) {
		return fmt.Errorf("%s is shared between machines, so it cannot name a table on a disk, such as %s", root.URL(), location)
	}
	return nil
}
