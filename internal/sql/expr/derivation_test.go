package expr

import "testing"

// A partition value that an earlier release computed otherwise must not rule its file out.
func TestApplyLeavesOutWhatWritersDifferOn(t *testing.T) {
	for _, c := range []struct {
		text  string
		input any
		want  bool
	}{
		{"TRY_CAST(s AS DATE)", "2024-01-01", true},
		{"TRY_CAST(s AS DATE)", "2024-01-01 1:2:3", false},
		{"TRY_CAST(s || ' 1:2:3' AS DATE)", "2024-01-01", false},
		{"TRY_CAST(s AS DOUBLE) IS NULL", "1d", false},
		{"pmod(i, 7)", int64(1), true},
		{"pmod(i + 0.5, CAST(7 AS DECIMAL(38,0)))", int64(1), false},
		{"i * CAST(0.1F AS DECIMAL(12,10))", int64(1), false},
		{"i * CAST(pow(1.1, 300) AS DECIMAL(20,5))", int64(1), false},
	} {
		if _, ok := must(bindSample(c.text)).Derivation().Apply([]any{c.input}); ok != c.want {
			t.Errorf("%s of %v: applied is %t", c.text, c.input, ok)
		}
	}
}
