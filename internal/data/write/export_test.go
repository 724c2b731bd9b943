package write

// SetLeastBytes lets a test run short of memory with few rows.
func (w *Writer) SetLeastBytes(bytes int64) { w.leastBytes = bytes }
