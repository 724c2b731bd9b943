package state

import "strings"

// IndexApp is the application that has a number while the table has a record index. Each
// indexed column has one too, whose id is this, a dot and the column's physical name.
const IndexApp = "delta-go.index"

// IsEngineApp reports whether an application id is a record of erasures or indexes, and no writer's.
func IsEngineApp(id string) bool {
	return id == ErasureApp || id == IndexApp || strings.HasPrefix(id, IndexApp+".")
}
