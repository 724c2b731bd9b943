// Package conflict decides whether a transaction may still commit after
// another has taken the version it wanted. It does no I/O.
package conflict

import (
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
)

// Txn is what a transaction read and what it wants to write.
type Txn struct {
	// Actions are the writes.
	Actions []actions.Action
	// Protocol is that of the snapshot that was read.
	Protocol actions.Protocol
	// WriteSerializable lets blind appends pass as if they came later.
	WriteSerializable bool

	// Matches reports whether a file may hold rows that the transaction looked
	// for. Nil means that it looked for none, or with ReadAll, for all.
	Matches func(*actions.Add) bool
	// ReadPaths holds the paths of the files that it read.
	ReadPaths map[string]bool
	// ReadAll says that it read the whole table.
	ReadAll bool
	// ReadAppIDs holds the applications whose progress it read.
	ReadAppIDs []string

	// Identity maps every spelling of a path to the one in ReadPaths. Nil
	// compares paths as they are.
	Identity func(path string) string
}

// Commit is a version that got in first.
type Commit struct {
	Version int64
	Actions []actions.Action
}

// rowTracking is the one domain that is merged on a rebase instead of conflicting.
const rowTracking = "delta.rowTracking"

// Check returns an *Error if ours cannot be committed after winner.
func Check(ours Txn, winner Commit) error {
	if ours.Identity == nil {
		ours.Identity = func(path string) string { return path }
	}
	if ours.ReadAll && ours.Matches == nil {
		ours.Matches = func(*actions.Add) bool { return true }
	}
	writes, theirs := ours.summarize(ours.Actions), ours.summarize(winner.Actions)
	conflict := func(kind Kind, subject string) error {
		return &Error{Kind: kind, Winner: winner.Version, Subject: subject}
	}
	if theirs.protocol != nil && (writes.protocol != nil || dropsFeature(ours.Protocol, *theirs.protocol)) {
		return conflict(ProtocolChanged, "")
	}
	if theirs.protocol != nil && len(writes.adds) > 0 && materializesPartitions(*theirs.protocol) && !materializesPartitions(ours.Protocol) {
		return conflict(ProtocolChanged, "")
	}
	if theirs.metadata {
		return conflict(MetadataChanged, "")
	}
	for _, app := range theirs.apps {
		if slices.Contains(ours.ReadAppIDs, app) {
			return conflict(ConcurrentTransaction, fmt.Sprintf("application %q", app))
		}
	}
	for _, domain := range theirs.domains {
		if domain != rowTracking && slices.Contains(writes.domains, domain) {
			return conflict(ConcurrentTransaction, fmt.Sprintf("metadata domain %q", domain))
		}
	}
	onlyRearranges := writes.files > 0 && !writes.changesData && !writes.metadata
	passes := ours.WriteSerializable && theirs.blindAppend && !writes.metadata
	if ours.Matches != nil && !onlyRearranges && !passes {
		if i := slices.IndexFunc(theirs.adds, ours.Matches); i >= 0 {
			return conflict(ConcurrentAppend, theirs.adds[i].Path)
		}
	}
	for _, path := range theirs.removes {
		if ours.ReadAll || ours.ReadPaths[path] {
			return conflict(ConcurrentDeleteRead, path)
		}
	}
	if len(theirs.removes) > 0 {
		slices.Sort(writes.removes)
	}
	for _, path := range theirs.removes {
		if _, found := slices.BinarySearch(writes.removes, path); found {
			return conflict(ConcurrentDeleteDelete, path)
		}
	}
	return nil
}

type summary struct {
	protocol                           *actions.Protocol
	metadata, blindAppend, changesData bool
	apps, domains, removes             []string
	adds                               []*actions.Add
	files                              int
}

func (t Txn) summarize(list []actions.Action) (s summary) {
	for _, action := range list {
		switch {
		case action.Add != nil:
			s.adds = append(s.adds, action.Add)
			s.changesData = s.changesData || action.Add.DataChange
		case action.Remove != nil:
			s.removes = append(s.removes, t.Identity(action.Remove.Path))
			s.changesData = s.changesData || action.Remove.DataChange
		case action.Protocol != nil:
			s.protocol = action.Protocol
		case action.Metadata != nil:
			s.metadata = true
		case action.Txn != nil:
			s.apps = append(s.apps, action.Txn.AppID)
		case action.DomainMetadata != nil:
			s.domains = append(s.domains, action.DomainMetadata.Domain)
		case action.CommitInfo != nil:
			action.CommitInfo.Lookup("isBlindAppend", &s.blindAppend)
		}
	}
	s.files = len(s.adds) + len(s.removes)
	return s
}

func dropsFeature(before, after actions.Protocol) bool {
	return after.MinReaderVersion < before.MinReaderVersion || after.MinWriterVersion < before.MinWriterVersion ||
		slices.ContainsFunc(before.WriterFeatures, func(feature string) bool {
			return !slices.Contains(after.WriterFeatures, feature)
		})
}

// materializesPartitions reports whether a protocol asks for the partition columns
// in data files. Unlike other features, this one needs no property as well.
func materializesPartitions(p actions.Protocol) bool {
	return slices.Contains(p.WriterFeatures, "materializePartitionColumns")
}
