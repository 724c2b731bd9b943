package errs_test

import (
	"errors"
	"testing"

	"github.com/delta/delta/internal/base/errs"
)

func TestAMarkKeepsTheMessageAndEveryEarlierKind(t *testing.T) {
	cause := errs.Violation(3, "too long")
	err := errs.Mark(errs.ErrSchemaMismatch, cause)
	if err.Error() != cause.Error() || !errors.Is(err, errs.ErrSchemaMismatch) || !errors.Is(err, errs.ErrConstraint) || errors.Is(err, errs.ErrDamagedFile) {
		t.Errorf("got %v", err)
	}
	if row, ok := errors.AsType[*errs.RowError](err); !ok || row.Row != 3 {
		t.Errorf("%v has lost its row", err)
	}
	if err := errs.Mark(errs.ErrSchemaMismatch, nil); err != nil {
		t.Errorf("nil becomes %v", err)
	}
}

func TestADecodersPanicIsDamage(t *testing.T) {
	err := errs.Decoding(func() error { panic("bad length") })
	if !errors.Is(err, errs.ErrUndecodable) || err.Error() != "it cannot be decoded: bad length" {
		t.Errorf("got %v", err)
	}
}
