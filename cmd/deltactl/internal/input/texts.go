package input

import (
	"context"
	"errors"
	"io"
)

// Text is an input as UTF-8, for a reader of its own.
type Text struct {
	Name string
	// Open returns it from its start, and ends the reading of the one that was opened before.
	Open func() (io.Reader, error)
}

// LoadTexts gives the decompressed text of some files, directories and patterns to consume.
func LoadTexts(ctx context.Context, paths []string, opts Options, consume func([]Text) error) error {
	r, err := newReader(ctx, paths, opts)
	if err != nil {
		return err
	}
	defer r.Close()
	var texts []Text
	var current *source
	for _, s := range r.sources {
		if s.format == deltaTable {
			return s.blame(errors.New("it is a table, and not text"))
		}
		texts = append(texts, Text{s.name, func() (io.Reader, error) {
			if current != nil {
				current.rest()
			}
			current = s
			raw, err := s.stream()
			if err != nil {
				return nil, s.blame(err)
			}
			return decodeText(raw, s.dialect.encoding), nil
		}})
	}
	return consume(texts)
}
