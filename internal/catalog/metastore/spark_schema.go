package metastore

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	// sparkSchemaKey holds a schema's JSON, or is the start of the keys of its parts.
	sparkSchemaKey   = "spark.sql.sources.schema"
	emptySparkSchema = `{"type":"struct","fields":[]}`
	// maxSparkSchemaBytes keeps an entry within the size of one of Glue's parameters.
	maxSparkSchemaBytes = 512_000
)

// setSparkSchema keeps Spark's copy of the schema current in an entry that has one, and adds none:
// by default Spark leaves it empty and does not maintain it, so ours would go stale with Spark's next change.
func setSparkSchema(parameters map[string]string, schemaJSON string, partitionColumns []string) {
	if !hasSparkSchema(parameters) {
		return
	}
	schemaJSON = escapeBeyondASCII(schemaJSON)
	if schemaJSON == "" || len(schemaJSON) > maxSparkSchemaBytes {
		schemaJSON, partitionColumns = emptySparkSchema, nil
	}
	_, listsPartitions := parameters[sparkSchemaKey+".numPartCols"]
	if readSparkSchema(parameters) != schemaJSON {
		delete(parameters, sparkSchemaKey)
		var parts []string
		for part := range slices.Chunk([]byte(schemaJSON), maxParameterBytes) {
			parts = append(parts, string(part))
		}
		setList(parameters, ".numParts", ".part.", parts)
	}
	if listsPartitions {
		setList(parameters, ".numPartCols", ".partCol.", partitionColumns)
	}
}

func setList(parameters map[string]string, count, item string, values []string) {
	maps.DeleteFunc(parameters, func(key, _ string) bool { return strings.HasPrefix(key, sparkSchemaKey+item) })
	parameters[sparkSchemaKey+count] = strconv.Itoa(len(values))
	for i, value := range values {
		parameters[sparkSchemaKey+item+strconv.Itoa(i)] = value
	}
}

func readSparkSchema(parameters map[string]string) string {
	if whole, ok := parameters[sparkSchemaKey]; ok {
		return whole
	}
	var joined strings.Builder
	count, _ := strconv.Atoi(parameters[sparkSchemaKey+".numParts"])
	for i := range min(count, len(parameters)) {
		joined.WriteString(parameters[sparkSchemaKey+".part."+strconv.Itoa(i)])
	}
	return joined.String()
}

func hasSparkSchema(parameters map[string]string) bool {
	return strings.Contains(readSparkSchema(parameters), `"name"`)
}

func sparkParameters(parameters map[string]string) map[string]string {
	parameters = maps.Clone(parameters)
	maps.DeleteFunc(parameters, func(key, _ string) bool { return !strings.HasPrefix(key, sparkSchemaKey) })
	return parameters
}

// escapeBeyondASCII lets JSON be cut anywhere, and be kept by a database in Latin-1.
func escapeBeyondASCII(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit <= unicode.MaxASCII {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
