//go:build !poison

package poison

// Enabled says that the build has the tag poison.
const Enabled = false

// Guard takes no room in this build, unless it is the last field of a struct.
type Guard struct{}

// Acquire does nothing in this build.
func (*Guard) Acquire() {}

// Release does nothing in this build.
func (*Guard) Release() {}
