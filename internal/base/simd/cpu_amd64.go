//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// accelerated says that the assembly can run here.
var accelerated = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// Accelerated reports whether this processor can run AVX2 and BMI2.
func Accelerated() bool { return accelerated }
