package dynamo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

// tagLength is how much of the arbiter's id starts the UUID of our temporary files.
// It shows where a commit was claimed after its item has expired.
const tagLength = 8

// tempFile is a commit as its writer stored it before the claim.
type tempFile struct {
	logstore.Object
	version int64
}

func newTempPath(fileName, arbiterID string) string {
	return path.Base(arbiter.TempDir) + "/" + fileName + "." + tagOf(arbiterID) + uuid.NewString()[tagLength:]
}

func tagOf(arbiterID string) string { return arbiterID[:min(tagLength, len(arbiterID))] }

func (t tempFile) isFrom(arbiterID string) bool {
	return arbiterID != "" && strings.Contains(t.Name, ".json."+tagOf(arbiterID))
}

// mayHaveExpired is about the file's item. It allows for clocks that differ.
func (t tempFile) mayHaveExpired() bool { return time.Since(t.ModTime) > lifetime-time.Hour }

// tempsFrom returns the temporary files of a version and of all later ones, newest first.
func (d *dynamoCoordinator) tempsFrom(ctx context.Context, first int64) ([]tempFile, error) {
	var temps []tempFile
	after := arbiter.TempDir + "/" + path.Base(logfile.CommitName(max(first, 0)))
	for object, err := range d.files.List(ctx, logstore.ListOptions{Dir: arbiter.TempDir, After: after}) {
		if err != nil {
			return nil, err
		}
		digits, _, _ := strings.Cut(path.Base(object.Name), ".")
		if name := logfile.Parse(logfile.Dir + "/" + digits + ".json"); name.Kind == logfile.Commit {
			temps = append(temps, tempFile{object, name.Version})
		}
	}
	slices.SortFunc(temps, func(a, b tempFile) int {
		return cmp.Or(cmp.Compare(b.version, a.version), b.ModTime.Compare(a.ModTime))
	})
	return temps, nil
}

// isInLog tells the file of a version's winner from those of its losers.
func (d *dynamoCoordinator) isInLog(ctx context.Context, temp tempFile) (bool, error) {
	claimed, err := logstore.ReadAll(ctx, d.files, temp.Name)
	var stored []byte
	if err == nil {
		stored, err = logstore.ReadAll(ctx, d.files, logfile.CommitName(temp.version))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && bytes.Equal(claimed, stored), err
}

// newestVersion returns that of the log's newest commit, or -1.
func (d *dynamoCoordinator) newestVersion(ctx context.Context) (int64, error) {
	newest := int64(-1)
	for object, err := range d.files.List(ctx, logstore.ListOptions{Dir: logfile.Dir}) {
		if err != nil {
			return 0, err
		}
		if name := logfile.Parse(object.Name); name.Kind == logfile.Commit {
			newest = max(newest, name.Version)
		}
	}
	return newest, nil
}
