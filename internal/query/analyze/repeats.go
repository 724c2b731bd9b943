package analyze

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
)

// repeats finds what has been met before, among so many that comparing each with each would take long.
type repeats[T any] map[uint64][]T

var repeatSeed = maphash.MakeSeed()

// first returns the earliest that has the same values and passes a test, which may be the candidate. A volatile one repeats none.
func (r repeats[T]) first(candidate T, values []*expr.Expr, isSame func(T) bool) T {
	if slices.ContainsFunc(values, (*expr.Expr).IsVolatile) {
		return candidate
	}
	var hash maphash.Hash
	hash.SetSeed(repeatSeed)
	expr.Call("", values...).Replace(func(part *expr.Expr) *expr.Expr {
		if c, _ := part.Reference(); c != nil {
			maphash.WriteComparable(&hash, c)
		} else if len(part.Args()) == 0 && part.Function() == "" {
			maphash.WriteComparable(&hash, strings.ToLower(part.String()))
		}
		return nil
	})
	key := hash.Sum64()
	for _, earlier := range r[key] {
		if isSame(earlier) {
			return earlier
		}
	}
	r[key] = append(r[key], candidate)
	return candidate
}
