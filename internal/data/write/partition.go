package write

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
)

// partition writes the rows of one partition, rolling files at the target size.
type partition struct {
	writer *Writer
	// id gives its files their names. It is drawn before files are written in
	// parallel, so that a seed gives the same names every time.
	id     uuid.UUID
	values actions.PartitionValues
	// rows are its rows in the batch being split.
	rows []int32

	waiting      []piece
	waitingBytes int64
	file         *dataFile
	done         []*actions.Add
}

type piece struct {
	columns []arrow.Array
	rows    int
}

type dataFile struct {
	name    string
	upload  *storeio.Upload
	parquet *parquetio.Writer
	rows    int64
}

func (f *dataFile) failed(err error) error { return fmt.Errorf("write data file %s: %w", f.name, err) }

// appendPartitionKey tells the two zeros apart. They sort as one, but a row takes
// its value from its partition, and so would take the sign of another row.
func appendPartitionKey(key []byte, column arrow.Array, row int) []byte {
	negative := false
	switch column := column.(type) {
	case *array.Float32:
		negative = math.Signbit(float64(column.Value(row)))
	case *array.Float64:
		negative = math.Signbit(column.Value(row))
	}
	if key = values.AppendKey(key, column, row); negative {
		key = append(key, '-')
	}
	return key
}

// hold keeps rows for later, and returns the memory that they take.
func (p *partition) hold(rows piece) int64 {
	bytes := values.BytesOfAll(rows.columns) + int64(len(rows.columns))*arrayOverhead
	p.waiting, p.waitingBytes = append(p.waiting, rows), p.waitingBytes+bytes
	return bytes
}

func (p *partition) writeWaiting() error {
	waiting := p.waiting
	p.waiting, p.waitingBytes = nil, 0
	for _, rows := range waiting {
		if err := p.write(rows.columns, rows.rows); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) write(columns []arrow.Array, rows int) error {
	// Steps of an eighth of the target keep files from overshooting it by much.
	target := p.writer.layout.targetSize
	steps := 1 + values.BytesOfAll(columns)/max(target/8, 1)
	step := int((int64(rows) + steps - 1) / steps)
	for start := 0; start < rows; start += step {
		end, part := min(start+step, rows), columns
		if end-start < rows {
			part = make([]arrow.Array, len(columns))
			for i, column := range columns {
				part[i] = array.NewSlice(column, int64(start), int64(end))
			}
		}
		if err := p.writeToFile(part, end-start); err != nil {
			return err
		}
		if p.file.parquet.Size() >= target {
			if err := p.finishFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partition) writeToFile(columns []arrow.Array, rows int) (err error) {
	if w := p.writer; p.file == nil {
		file := &dataFile{name: w.layout.fileName(w.store.URL(), uuid.NewSHA1(p.id, fmt.Append(nil, len(p.done))), p.values)}
		if w.staging != nil {
			w.staging(file.name)
		}
		file.upload = storeio.NewUpload(w.ctx, w.store, file.name)
		if file.parquet, err = parquetio.NewWriter(file.upload, w.layout.columns, w.layout.parquet); err != nil {
			return err
		}
		p.file = file
	}
	p.file.rows += int64(rows)
	if err := p.file.parquet.Write(columns, rows); err != nil {
		return p.file.failed(err)
	}
	return nil
}

func (p *partition) finishFile() error {
	file := p.file
	if file == nil {
		return nil
	}
	err := file.parquet.Close()
	if err == nil {
		err = file.upload.Close()
	}
	if err != nil {
		return file.failed(err)
	}
	p.file = nil
	p.done = append(p.done, &actions.Add{
		Path:             storeio.EncodePath(file.name),
		PartitionValues:  p.values,
		Size:             file.parquet.Size(),
		ModificationTime: p.writer.env.Now().UnixMilli(),
		DataChange:       true,
		Stats:            p.writer.layout.statistics(file.parquet, file.rows),
	})
	return nil
}
