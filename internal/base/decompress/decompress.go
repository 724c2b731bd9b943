// Package decompress has decoders for a block whose whole size is known beforehand, as that
// of a Parquet page is. Decompression is up to two thirds of a scan, and with that knowledge
// and AVX2 they are faster than the libraries; the package's benchmark shows by how much.
//
// Each fills all of dst, or reports false: for a damaged block, for a rare form of the
// format, or on another processor. The caller then asks the library, which has the last word.
package decompress

// Slack is how much capacity dst should have beyond its length. Those bytes may change.
const Slack = 64
