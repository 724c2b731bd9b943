package input

import (
	"fmt"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/delta/delta/logstore"
)

// Mark tells whether a file is still what it was. Its low half is a hash of the
// content. The rest is a stamp, made of the size and time, which spares reading it.
// Marks are kept in tables, so their form must not change.
type Mark int64

const (
	contentBits Mark = 1<<32 - 1
	// A file this young could change again without a change of its time, and gets no stamp.
	settleTime = 3 * time.Second
)

func stampOf(file string, object logstore.Object) Mark {
	modified := object.ModTime
	if IsURL(file) {
		modified = modified.Truncate(time.Second) // only listings tell more
	}
	hash := xxhash.Sum64(fmt.Append(nil, object.Size, modified.UnixNano()))
	return Mark(hash>>33|1) << 32
}

// SameContent reports whether two marks are of the same bytes.
func (m Mark) SameContent(other Mark) bool { return m&contentBits == other&contentBits }

// Mark returns that of a file. If the file has the stamp of an earlier mark, it is not read.
func (p *Places) Mark(file string, earlier Mark) (Mark, error) {
	object, err := p.describe(file)
	if err != nil {
		return 0, err
	}
	stamp := stampOf(file, object)
	if stamp == earlier&^contentBits {
		return earlier, nil
	}
	if time.Since(object.ModTime) < settleTime {
		stamp = 0
	}
	store, key, err := p.Locate(file)
	if err != nil {
		return 0, err
	}
	content, err := store.Get(p.ctx, key, 0, -1)
	if err != nil {
		return 0, err
	}
	defer func() { _ = content.Close() }()
	hash := xxhash.New()
	_, err = io.Copy(hash, content)
	return stamp | Mark(hash.Sum64())&contentBits, err
}

// Forget makes the next look at a file ask its store again.
func (p *Places) Forget(file string) { p.objects.values.Delete(file) }
