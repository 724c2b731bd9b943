package remote

import (
	"fmt"
	"os"
	"strings"
)

// Switch returns an option that is true, or else the variable that stands for it.
func Switch(option bool, variable string) (bool, error) {
	if option {
		return true, nil
	}
	switch text := os.Getenv(variable); strings.ToLower(text) {
	case "true", "1":
		return true, nil
	case "false", "0", "":
		return false, nil
	default:
		return false, fmt.Errorf("%s=%q is neither true nor false", variable, text)
	}
}
