// Package datafile knows how Delta writers name the files beside the log. Names
// are relative to a table's root, and not escaped.
package datafile

import (
	"path"
	"regexp"
	"strings"
)

// ChangeDir holds the change data.
const ChangeDir = "_change_data"

// MaintenanceRecord says when a table was last maintained by its policy. It holds nothing of any row.
const MaintenanceRecord = "_maintenance/state.json"

// LongestPrefix bounds the name of a random directory that this engine puts files in.
const LongestPrefix = 8

const uuid = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	ours      = regexp.MustCompile(`^part-` + uuid + `(\.[a-z0-9_]+)?\.parquet$`)
	bare      = regexp.MustCompile(`^` + uuid + `[-_.]`)
	vector    = regexp.MustCompile(`^deletion_vector[_-]` + uuid + `\.bin$`)
	temporary = regexp.MustCompile(`^\.tmp-[A-Z2-7]+$|\.(parquet|json|bin|tmp)#\d+$`)
	// Spark, delta-rs, Flink, the kernels and DuckDB share the first form. The second is Trino's.
	data = regexp.MustCompile(`^((part-|cdc-|duckdb_)?(\d+-)?` + uuid + `([-_.][-_.a-z0-9]*)?\.parquet|\d{8}_\d{6}_\d{5}_[a-z0-9]{5}[-_]` + uuid + `)$`)
)

// NamedByUs reports whether this engine gives a data or vector file such a name.
func NamedByUs(name string) bool { return ours.MatchString(path.Base(name)) || IsVector(name) }

// NamedByAWriter reports whether any Delta writer gives a data or vector file such a name.
func NamedByAWriter(name string) bool { return data.MatchString(path.Base(name)) || IsVector(name) }

// IsBareUUID reports whether a name starts with a UUID, and so has no writer's prefix.
func IsBareUUID(name string) bool { return bare.MatchString(path.Base(name)) }

// IsVector reports whether a name is that of a file of deletion vectors.
func IsVector(name string) bool { return vector.MatchString(path.Base(name)) }

// IsTemporary reports whether a file on a disk is one that this engine or delta-rs was still writing.
func IsTemporary(name string) bool { return temporary.MatchString(path.Base(name)) }

// IsHidden reports whether engines pass over a file or directory when they look for
// data. A partition column may start with an underscore.
func IsHidden(name string, isDir bool) bool {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		isPartition := (isDir || i < len(segments)-1) && strings.Contains(segment, "=")
		if strings.HasPrefix(segment, ".") || strings.HasPrefix(segment, "_") && !isPartition || segment == "lost+found" {
			return true
		}
	}
	return false
}

// Fits reports whether a directory's name leaves room for a file's in every store.
// S3, GCS and Azure take keys of 1,024 bytes, and disks take segments of 255.
func Fits(rootURL, dir string) bool {
	const longestKey, longestFileName, longestSegment = 1024, 100, 200
	// A table on a disk may be copied into a bucket, so some room is always left.
	const leastRoot = 256
	for segment := range strings.SplitSeq(dir, "/") {
		if len(segment) > longestSegment {
			return false
		}
	}
	return max(len(rootURL), leastRoot)+len(dir)+longestFileName <= longestKey
}
