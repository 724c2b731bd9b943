//go:build !purego

package simd

// A wider value may not fit in the four bytes from its first.
const widestUnpacked = 25

var unpackLayouts = func() (layouts [widestUnpacked + 1][3][8]uint32) {
	for width := range layouts {
		for lane := range 8 {
			// The upper four lanes are loaded from the middle of the group.
			bit := lane*width - lane/4*(width/2*8)
			layouts[width][0][lane] = 0x03020100 + 0x01010101*uint32(bit/8)
			layouts[width][1][lane] = uint32(bit % 8)
			layouts[width][2][lane] = 1<<width - 1
		}
	}
	return layouts
}()

// groupsWithin returns the values in the whole groups from whose start reach bytes can be read.
func groupsWithin(values, bytes, width, reach int) int {
	groups := values / 8
	if (groups-1)*width+reach <= bytes {
		return 8 * groups
	}
	return 8 * max((bytes-reach+width)/width, 0)
}

func unpackWordGroups(out []uint32, src []byte, width int) (done int) {
	if accelerated && width > 0 && width <= widestUnpacked {
		if done = groupsWithin(len(out), len(src), width, width/2+16); done > 0 {
			unpackWordsAVX2(out[:done], src, width, &unpackLayouts[width])
		}
	}
	return done
}

func unpackByteGroups(out, src []byte, width int) (done int) {
	if accelerated && width > 0 {
		if done = groupsWithin(len(out), len(src), width, 8); done > 0 {
			unpackBytesAVX2(out[:done], src, width, byteLayout(width))
		}
	}
	return done
}

func byteLayout(width int) uint64 { return 0x0101010101010101 * (1<<width - 1) }

// DecodeWordRuns decodes some whole runs of Parquet's hybrid encoding, maybe none. It leaves
// to the caller a run that is long, invalid or near an end. The rest of out may change.
func DecodeWordRuns(out []uint32, src []byte, width int) (written, read int) {
	if !accelerated || width <= 0 || width > widestUnpacked {
		return 0, 0
	}
	return decodeWordsRunsAVX2(out, src, width, &unpackLayouts[width])
}

// DecodeByteRuns is DecodeWordRuns for values of up to 8 bits.
func DecodeByteRuns(out, src []byte, width int) (written, read int) {
	if !accelerated || width <= 0 || width > 8 {
		return 0, 0
	}
	return decodeBytesRunsAVX2(out, src, width, byteLayout(width))
}
