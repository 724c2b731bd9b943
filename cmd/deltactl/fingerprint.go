package main

import (
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
)

// A stored fingerprint ends in the low bits of its position. They tell one that a
// writer without fingerprints has since left behind.
const positionMask = 1<<24 - 1

func storedFingerprint(hash uint64, position int64) int64 {
	return int64(hash>>1)&^positionMask | position&positionMask
}

// fingerprintTest returns nil if an application's position has no fingerprint.
func fingerprintTest(snapshot *deltalog.Snapshot, appID string, position int64) func(uint64) bool {
	stored, found := snapshot.LastBatch(appID + ingest.FingerprintSuffix)
	if !found || stored&positionMask != position&positionMask {
		return nil
	}
	return func(hash uint64) bool { return storedFingerprint(hash, position) == stored }
}
