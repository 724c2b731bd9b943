package parquetio

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/delta/delta/internal/values"
)

const microsPerSecond = 1_000_000

// legacyZone is a time zone as Spark's legacy files use it. Before 1900, Java's old
// calendar gave a zone its present standard offset, and not the one that it had then.
// The zero value is UTC.
type legacyZone struct {
	// offset is that standard offset, in seconds.
	offset int64
	// periods follow one another. The first has no start, and after the last nothing is corrected.
	periods []zonePeriod
}

// zonePeriod says by how many seconds the times stored before its end are to be moved.
type zonePeriod struct{ correction, end int64 }

// legacyZoneTable is measured on Spark, by conformance/spark/legacy_zones.py. A system's
// own database would not do, as its old offsets differ from Spark's in many zones.
//
//go:embed legacy_zones.txt
var legacyZoneTable string

var legacyZones = sync.OnceValue(func() map[string]legacyZone {
	zones := map[string]legacyZone{}
	for line := range strings.Lines(legacyZoneTable) {
		words := strings.Fields(line)
		if words[0] == "#" {
			continue
		}
		zone := legacyZone{offset: wholeNumber(words[1])}
		for rest := words[2:]; len(rest) > 0; rest = rest[2:] {
			zone.periods = append(zone.periods, zonePeriod{wholeNumber(rest[0]), wholeNumber(rest[1])})
		}
		zones[words[0]] = zone
	}
	return zones
})

func wholeNumber(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // no digits are zero
	return n
}

var fixedZone = regexp.MustCompile(`^GMT([+-])(\d\d??):?(\d\d)?$`)

// legacyZoneNamed takes a name that it does not know for UTC, as Java does.
func legacyZoneNamed(name string) legacyZone {
	if name == "" {
		return legacyZone{}
	}
	if parts := fixedZone.FindStringSubmatch(name); parts != nil {
		return legacyZone{offset: wholeNumber(parts[1]+parts[2])*3600 + wholeNumber(parts[1]+parts[3])*60}
	}
	return legacyZones()[name]
}

// rebase returns the time at which the zone's clock showed what a stored timestamp meant.
func (z legacyZone) rebase(micros int64) int64 {
	const secondsPerDay = values.MicrosPerDay / microsPerSecond
	second := values.FloorDivide(micros, microsPerSecond)
	micros += gregorianShift(values.FloorDivide(second+z.offset, secondsPerDay)) * values.MicrosPerDay
	for _, period := range z.periods {
		if second < period.end {
			return micros + period.correction*microsPerSecond
		}
	}
	return micros
}

// settled returns a time from which on no timestamp is moved, and which none is moved past.
func (z legacyZone) settled() int64 {
	const longestCorrection = 2 * values.MicrosPerDay
	last := int64(reformDay * values.MicrosPerDay)
	if len(z.periods) > 0 {
		last = z.periods[len(z.periods)-1].end * microsPerSecond
	}
	return last + longestCorrection
}
