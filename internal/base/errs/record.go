package errs

// RecordError ties an error to a row of a whole input, for whoever knows where that came from.
type RecordError struct {
	error
	// Record counts the rows before it.
	Record int64
}

func (e *RecordError) Unwrap() error { return e.error }

// InRecord returns a RecordError with the same message.
func InRecord(record int64, err error) error { return &RecordError{err, record} }
