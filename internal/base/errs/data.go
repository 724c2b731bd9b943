package errs

import "errors"

// The kinds of error about rows and their files. Package deltalog exports and describes them.
var (
	ErrSchemaMismatch = errors.New("the rows do not fit the table")
	ErrDamagedFile    = errors.New("a file of the table is damaged")
)

// ErrUndecodable means that bytes are not in their format. Whoever knows what they
// were meant to be names the file, and makes it an ErrDamagedFile or an ErrCorrupt.
var ErrUndecodable = errors.New("it cannot be decoded")

// InTableFile makes an ErrUndecodable, from a data file of a table, an ErrDamagedFile too.
func InTableFile(err error) error {
	if errors.Is(err, ErrUndecodable) {
		return Mark(ErrDamagedFile, err)
	}
	return err
}

// Decoding runs a decoder of bytes that others wrote, and turns its panic into an
// ErrUndecodable. Decode should do nothing else, or a bug would pass for damage.
func Decoding(decode func() error) (err error) {
	defer RecoverDecoding(&err)
	return decode()
}

// RecoverDecoding, when deferred, is Decoding for a whole function.
func RecoverDecoding(err *error) {
	if cause := recover(); cause != nil {
		*err = New(ErrUndecodable, "%v", cause)
	}
}
