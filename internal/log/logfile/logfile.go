// Package logfile names the files of a table's log.
package logfile

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// Fixed names, relative to the table's root.
const (
	Dir        = "_delta_log"
	SidecarDir = Dir + "/_sidecars"
	Pointer    = Dir + "/_last_checkpoint"
)

// MaxLineBytes is the length of the longest line of a commit that is read.
const MaxLineBytes = 256 << 20

// Prefix sorts just before every file of a version.
func Prefix(version int64) string { return fmt.Sprintf("%s/%020d", Dir, version) }

// CommitName is the name of a version's commit.
func CommitName(version int64) string { return Prefix(version) + ".json" }

// ChecksumName is the name of a version's checksum file.
func ChecksumName(version int64) string { return Prefix(version) + ".crc" }

// CheckpointName is the name of a version's classic checkpoint.
func CheckpointName(version int64) string { return Prefix(version) + ".checkpoint.parquet" }

// SidecarName is the name of the sidecar at a decoded path. However that is spelt,
// the protocol keeps sidecars in one directory.
func SidecarName(spelt string) string { return SidecarDir + "/" + path.Base(spelt) }

// HadoopChecksumOf returns the file that a name such as dir/.file.crc belongs to.
// Hadoop keeps one beside every file on a local disk.
func HadoopChecksumOf(name string) (string, bool) {
	dir, base := path.Split(name)
	base, isHidden := strings.CutPrefix(base, ".")
	base, isChecksum := strings.CutSuffix(base, ".crc")
	return dir + base, isHidden && isChecksum
}

// TracedVersion returns the version whose commit must have come before a file of the log that is no commit.
func TracedVersion(name string) (int64, bool) {
	checked, isHadoops := HadoopChecksumOf(name)
	if isHadoops {
		name = checked
	}
	parsed := Parse(name)
	return max(parsed.Version, parsed.Last), parsed.Kind != Other && (isHadoops || parsed.Kind != Commit)
}

// Kind is what a file of the log holds.
type Kind uint8

// The kinds of log file.
const (
	Other Kind = iota
	Commit
	Checksum
	Checkpoint
	Compaction
)

// Name is the meaning of a file's name.
type Name struct {
	Kind    Kind
	Version int64
	// Last is the last version that a compaction file covers.
	Last int64
	// Part and Parts place one file of a checkpoint; a single file is 1 of 1.
	Part, Parts int64
}

// Parse reads a name that is relative to the table's root.
func Parse(name string) Name {
	base, inLog := strings.CutPrefix(name, Dir+"/")
	words := strings.Split(base, ".")
	version, ok := number(words[0], 20)
	if !inLog || !ok || strings.Contains(base, "/") {
		return Name{}
	}
	format := words[len(words)-1]
	switch {
	case len(words) == 2 && format == "json":
		return Name{Kind: Commit, Version: version}
	case len(words) == 2 && format == "crc":
		return Name{Kind: Checksum, Version: version}
	case len(words) < 3:
	case words[1] == "checkpoint":
		return parseCheckpoint(version, words[2:len(words)-1], format)
	case len(words) == 4 && words[2] == "compacted" && format == "json":
		if last, ok := number(words[1], 20); ok && last >= version {
			return Name{Kind: Compaction, Version: version, Last: last}
		}
	}
	return Name{}
}

func parseCheckpoint(version int64, middle []string, format string) Name {
	name := Name{Kind: Checkpoint, Version: version, Part: 1, Parts: 1}
	switch {
	case len(middle) == 0 && format == "parquet":
		return name
	case len(middle) == 1 && (format == "parquet" || format == "json"):
		return name
	case len(middle) == 2 && format == "parquet":
		name.Part, _ = number(middle[0], 10)
		name.Parts, _ = number(middle[1], 10)
		if 1 <= name.Part && name.Part <= name.Parts {
			return name
		}
	}
	return Name{}
}

func number(text string, digits int) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil || len(text) != digits {
		return 0, false
	}
	return int64(n), true
}
