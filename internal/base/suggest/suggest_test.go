package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("a", maxLength+1)
	options := []string{"id", "x", "Country", "county", "amount", "größe", "cat", "car", long}
	for word, want := range map[string]string{
		"country": "Country", "COUNTY": "county", "contry": "Country", "amuont": "amount", "amounts": "amount",
		"di": "id", "große": "größe", "caz": "cat", "y": "", "": "", "price": "", long: "",
	} {
		if got := Nearest(word, options); got != want {
			t.Errorf("%.20q: got %.20q, want %q", word, got, want)
		}
	}
}

func TestDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{{"", "abc"}: 3, {"kitten", "sitting"}: 3, {"abcd", "badc"}: 2, {"a", "a"}: 0} {
		a, b := []rune(pair[0]), []rune(pair[1])
		if distance(a, b) != want || distance(b, a) != want {
			t.Errorf("%q: got %d and %d, want %d", pair, distance(a, b), distance(b, a), want)
		}
	}
}
