package output

import (
	"os"
	"runtime"
)

// Colour is a way to make text stand out on a terminal.
type Colour string

// The colours.
const (
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "1;31"
	Yellow Colour = "1;33"
)

// Paint returns text in the colour. It must be printable already.
func (c Colour) Paint(text string) string { return "\x1b[" + string(c) + "m" + text + "\x1b[0m" }

// WantsColour reports whether the environment allows colour on a terminal.
func WantsColour() bool {
	// The old Windows console would print the codes.
	plainConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" && os.Getenv("TERM") == ""
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && !plainConsole
}
