package parquetio

// CreatedBy names the program that wrote the file.
func (f *File) CreatedBy() string { return f.createdBy }
