// Package simd holds the inner loops that use vector instructions. Each has a plain
// Go twin, which runs on other processors and which a property test holds it equal to.
//
// The assembly is written by the programs in generate, a module of its own so that
// users need not fetch avo. "make generate" runs them.
package simd
