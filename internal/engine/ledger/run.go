package ledger

import (
	"hash/crc32"

	"github.com/delta/delta/internal/base/spill"
)

const heldRunBytes = 4 << 20

// run is encoded entries in the order of their keys, which are in no file of the ledger yet.
type run struct {
	file
	spool  *spill.Spool
	buffer []byte
}

func (l *Ledger) newRun() *run { return &run{spool: l.spools.New(heldRunBytes)} }

func (r *run) add(e entry) error {
	r.buffer = e.appendTo(r.buffer[:0])
	r.Size, r.CRC, r.Newest = r.Size+int64(len(r.buffer)), crc32.Update(r.CRC, crc32.IEEETable, r.buffer), max(r.Newest, e.at)
	return r.spool.Append(r.buffer)
}

// SpillTo names the directory for entries that are too many for memory. Empty means the system's temporary one.
func (l *Ledger) SpillTo(dir string) { l.spools.Dir = dir }

// Close deletes what Amend has spilled. Stage does so too.
func (l *Ledger) Close() { l.spools.Close() }
