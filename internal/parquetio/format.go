package parquetio

// The numbers in this file, and the field ids in the footer's and the page
// headers' code, are those of parquet.thrift.

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	createdBy      = "delta-go version 1.0.0"
)

type physicalType int32

const (
	typeGroup physicalType = iota - 1
	typeBoolean
	typeInt32
	typeInt64
	typeInt96
	typeFloat
	typeDouble
	typeBytes
	typeFixed
)

type repetition int32

const (
	required repetition = iota
	optional
	repeated
)

// annotation is the member of the LogicalType union.
type annotation int

const (
	asString    annotation = 1
	asMap       annotation = 2
	asList      annotation = 3
	asEnum      annotation = 4
	asDecimal   annotation = 5
	asDate      annotation = 6
	asTime      annotation = 7
	asTimestamp annotation = 8
	asInteger   annotation = 10
	asNull      annotation = 11
	asJSON      annotation = 12
	asUUID      annotation = 14
	asFloat16   annotation = 15
	asVariant   annotation = 16
	// These two exist only as converted types.
	asMapEntries annotation = -1
	asInterval   annotation = -2
)

type timeUnit int

const (
	millis timeUnit = iota + 1
	micros
	nanos
)

type logicalType struct {
	annotation       annotation
	precision, scale int32
	bits             int
	unsigned         bool
	unit             timeUnit
	utc              bool
}

// convertedTypes gives the meaning of the older annotations, by their number.
var convertedTypes = []logicalType{
	0: {annotation: asString}, 1: {annotation: asMap}, 2: {annotation: asMapEntries}, 3: {annotation: asList},
	4: {annotation: asEnum}, 5: {annotation: asDecimal}, 6: {annotation: asDate},
	7:  {annotation: asTime, unit: millis, utc: true},
	8:  {annotation: asTime, unit: micros, utc: true},
	9:  {annotation: asTimestamp, unit: millis, utc: true},
	10: {annotation: asTimestamp, unit: micros, utc: true},
	11: {annotation: asInteger, bits: 8, unsigned: true},
	12: {annotation: asInteger, bits: 16, unsigned: true},
	13: {annotation: asInteger, bits: 32, unsigned: true},
	14: {annotation: asInteger, bits: 64, unsigned: true},
	15: {annotation: asInteger, bits: 8},
	16: {annotation: asInteger, bits: 16},
	17: {annotation: asInteger, bits: 32},
	18: {annotation: asInteger, bits: 64},
	19: {annotation: asJSON}, 21: {annotation: asInterval},
}

type encoding int32

const (
	encodingPlain           encoding = 0
	encodingPlainDictionary encoding = 2
	encodingRLE             encoding = 3
	encodingBitPacked       encoding = 4
	encodingDelta           encoding = 5
	encodingDeltaLength     encoding = 6
	encodingDeltaBytes      encoding = 7
	encodingDictionary      encoding = 8
	encodingStreamSplit     encoding = 9
)

type pageKind int32

const (
	pageData       pageKind = 0
	pageDictionary pageKind = 2
	pageDataV2     pageKind = 3
)

// node is an element of a file's schema.
type node struct {
	name       string
	physical   physicalType
	length     int // of a typeFixed
	repetition repetition
	logicalType
	id       int32
	hasID    bool
	children []*node
	// named finds the children of a wide group that has been read.
	named *childIndex
	// def and rep are the levels at which the node is present, and repeats.
	def, rep uint8
	// column is a leaf's position among the leaves.
	column int
}

func (n *node) isLeaf() bool { return n.physical != typeGroup }

// width is the size of a leaf's value in memory, or 0 if that varies.
func (n *node) width() int {
	switch n.physical {
	case typeBoolean:
		return 1
	case typeInt32, typeFloat:
		return 4
	case typeInt64, typeDouble:
		return 8
	case typeInt96:
		return 12
	case typeFixed:
		return n.length
	}
	return 0
}

func (n *node) setLevels(parent *node) {
	n.def, n.rep = parent.def, parent.rep
	if n.repetition != required {
		n.def++
	}
	if n.repetition == repeated {
		n.rep++
	}
}

type footer struct {
	root      *node
	leaves    []*node
	rows      int64
	groups    []rowGroup
	createdBy string
	julian    julianColumns
	metadata  map[string][]byte
	// ordered says which columns have bounds in the order of their type.
	ordered []bool
}

type rowGroup struct {
	rows   int64
	chunks []chunk
}

// chunk describes one column of one row group.
type chunk struct {
	writtenChunk
	codec                        codec
	values                       int64
	size, rawSize                int64
	dataOffset, dictionaryOffset int64
	bloomOffset, bloomSize       int64
	nulls                        int64
	// An index that the chunk lacks has the offset 0.
	columnIndexOffset, columnIndexSize, offsetIndexOffset, offsetIndexSize int64
	// indexedPages counts the data pages that use the dictionary, and is -1 if unknown.
	indexedPages int
	// A nil bound is absent. The signed ones are the deprecated fields.
	min, max, signedMin, signedMax []byte
	// elsewhere is set if the chunk is encrypted or in another file.
	elsewhere bool
}

func (c *chunk) start() int64 {
	if c.dictionaryOffset > 0 && (c.dictionaryOffset < c.dataOffset || c.dataOffset == 0) {
		return c.dictionaryOffset
	}
	return c.dataOffset
}

type pageHeader struct {
	kind                     pageKind
	rawSize, size            int
	crc                      uint32
	hasCRC                   bool
	values                   int
	encoding                 encoding
	defEncoding, repEncoding encoding
	// The rest belongs to a pageDataV2.
	defSize, repSize int
	uncompressed     bool
}
