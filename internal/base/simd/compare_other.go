//go:build !amd64 || purego

package simd

import "github.com/apache/arrow-go/v18/arrow/decimal128"

func markIntegerWords[T int8 | int16 | int32 | int64]([]uint64, []T, T, T) int { return 0 }

func markFloatWords[T float32 | float64]([]uint64, []T, T, T, bool) int { return 0 }

func markDecimalWords([]uint64, []decimal128.Num, decimal128.Num, decimal128.Num) int { return 0 }
