package expr

import "testing"

func TestRewrites(t *testing.T) {
	for text, want := range map[string]string{
		"i > 1 + 2":                         "(> i 3)",
		"5 < i":                             "(> i 5)",
		"NOT NOT b":                         "b",
		"NOT i < 5":                         "(>= i 5)",
		"i = 5L":                            "(= i 5)",
		"i >= 5.5":                          "(> i 5)",
		"i < -5.5D":                         "(<= i -6)",
		"i < 3000000000":                    "(<= i 2147483647)",
		"i = 0.5":                           "(> i 2147483647)",
		"m < 1.239":                         "(<= m CAST(1.23 AS DECIMAL(5,2)))",
		"w > 1.5":                           "(> w CAST(1BD AS DECIMAL(38,0)))",
		"f > 0.5":                           "(> f 0.5F)",
		"l > 5.5D":                          "(> (DOUBLE l) 5.5D)",
		"TRY_CAST(i AS BIGINT) = 1":         "(= (TRY BIGINT i) 1L)",
		"d < TIMESTAMP '2024-01-01 10:00'":  "(<= d DATE '2024-01-01')",
		"i IN (1L, 3000000000, NULL)":       "(IN i 1 NULL)",
		"i BETWEEN 1 AND 9 AND b AND i < 7": "(AND (>= < i 1 7) b)",
		"i > 1 AND i >= 1 AND i > 0":        "(> i 1)",
		"i > 1 AND 1 / l > 0 AND i < 7":     "(AND (> i 1) (> (/ 1.0D (DOUBLE l)) 0.0D) (< i 7))",
		"year(d) > 1 AND year(d) < 7":       "(> < (year d) 1 7)",
		"year(d) > 1 AND month(d) < 7":      "(AND (> (year d) 1) (< (month d) 7))",
		"s = 'b' OR i = 1 OR s IN ('c') OR 'a' = s": "(OR (IN s 'a' 'b' 'c') (= i 1))",
		"x * 0.0D = 1 OR x * -0.0D = 2":             "(OR (= (* x 0.0D) 1.0D) (= (* x -0.0D) 2.0D))",
	} {
		if got := must(bindSample(text)).root.String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestCanFail(t *testing.T) {
	for want, texts := range map[bool][]string{
		false: {
			"i > 5.5 AND s LIKE '%a%'", "l % 100 = 0", "x / 2 > f", "m * (1 - m) > 3", "year(ts) = 2024", "upper(s) IN ('A', 'B')",
			"TRY_CAST(s AS INT) = 1", "st.a = l", "d > TIMESTAMP '2024-01-01 10:00'", "if(b, i, l) IS NULL",
		},
		true: {"l + 1 > 0", "7 % i = 0", "l DIV -1 = 1", "x / f > 0", "w + 1 > 0", "i = s", "s LIKE s", "ar[0] = 1", "abs(i) = 1", "b OR 1 / 0 = 1"},
	} {
		for _, text := range texts {
			if must(bindSample(text)).CanFail() != want {
				t.Errorf("%s: want %v", text, want)
			}
		}
	}
}
