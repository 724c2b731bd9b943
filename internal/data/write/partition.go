package write

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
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
	// number is its position in the writer's order, and batchRows its share of the batch being split.
	number, batchRows int32

	waiting      []piece
	waitingBytes int64
	file         *dataFile
	done         []*actions.Add
	// habits are those of its last file, if that was full.
	habits parquetio.Habits
}

type dataFile struct {
	name    string
	upload  *storeio.Upload
	parquet *parquetio.Writer
}

func (f *dataFile) failed(err error) error { return fmt.Errorf("write data file %s: %w", f.name, err) }

func (p *partition) write(columns []arrow.Array, rows int) error {
	// Steps of an eighth of the target keep files from overshooting it by much.
	target := p.writer.layout.targetSize
	steps := 1 + values.BytesOfAll(columns)/max(target/8, 1)
	step := int((int64(rows) + steps - 1) / steps)
	for start := 0; start < rows; start += step {
		if p.file == nil {
			p.openFile()
		}
		end := min(start+step, rows)
		if err := p.file.parquet.Write(slice(columns, start, end), end-start); err != nil {
			return p.file.failed(err)
		}
		if p.file.parquet.Reaches(target) {
			p.habits = p.file.parquet.Habits()
			if err := p.finishFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partition) openFile() {
	w := p.writer
	name := w.layout.fileName(w.store.URL(), uuid.NewSHA1(p.id, fmt.Append(nil, len(p.done))), p.values)
	if w.staging != nil {
		w.staging(name)
	}
	upload := storeio.NewUpload(w.ctx, w.store, name)
	p.file = &dataFile{name: name, upload: upload, parquet: w.layout.plan.NewWriter(upload, p.habits)}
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
		Stats:            p.writer.layout.statistics(file.parquet),
	})
	return nil
}
