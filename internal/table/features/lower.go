package features

import (
	"slices"

	"github.com/delta/delta/actions"
)

// spelt returns all the features of a protocol, as it spells them.
func spelt(p actions.Protocol) []string {
	all := slices.Clone(listing(p).WriterFeatures)
	for _, name := range p.ReaderFeatures {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// Lower returns the lowest protocol that allows exactly what p does, but for one
// feature. All of p's features must be known.
func Lower(p actions.Protocol, without string) actions.Protocol {
	dropped, _ := Find(without)
	kept := slices.DeleteFunc(spelt(p), dropped.goesBy)
	lower := actions.Protocol{MinReaderVersion: 1, MinWriterVersion: listingWriter, WriterFeatures: kept}
	for _, name := range kept {
		feature, _ := Find(name)
		lower.MinReaderVersion = max(lower.MinReaderVersion, feature.readerVersion())
	}
	for writer := 1; writer < listingWriter; writer++ {
		legacy := actions.Protocol{MinReaderVersion: lower.MinReaderVersion, MinWriterVersion: writer}
		if !Loses(legacy, lower) && !Loses(lower, legacy) {
			return legacy
		}
	}
	return Raise(lower)
}

// Loses reports whether a protocol lacks a feature that an earlier one has, by name or by its versions.
func Loses(earlier, later actions.Protocol) bool {
	return slices.ContainsFunc(All, func(f Feature) bool { return f.in(earlier) && !f.in(later) })
}

// Dependents returns the features of a protocol that need another.
func Dependents(p actions.Protocol, of string) (dependents []string) {
	for _, feature := range All {
		if feature.in(p) && slices.Contains(feature.Needs, of) {
			dependents = append(dependents, feature.Name)
		}
	}
	return dependents
}

// readerVersion is the lowest that allows the feature.
func (f Feature) readerVersion() int {
	switch {
	case !f.Readers:
		return 1
	case f.LegacyWriter != 0:
		return 2
	}
	return listingReader
}
