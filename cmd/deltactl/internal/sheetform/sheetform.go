// Package sheetform holds what the reader and the writer of .xlsx files agree on.
package sheetform

// Application signs a workbook that this program wrote. A spreadsheet that saves it signs it anew.
const Application = "deltactl"

// TextFormat is the number of the format Text.
const TextFormat = 49

// A time is a serial: a number of days since an epoch.
const (
	MillisPerDay = 24 * 60 * 60 * 1000
	// Epoch is 1899-12-30, and Epoch1904 is 1904-01-01, in days since 1970.
	Epoch     int64 = -25569
	Epoch1904 int64 = -24107
	// FirstTrueSerial is 1900-03-01. Excel counts a leap day before it that never was.
	FirstTrueSerial = 61
	// EndSerial is the year 10000.
	EndSerial = 2958466
)
