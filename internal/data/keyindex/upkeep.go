package keyindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/delta/delta/internal/log/state"
)

const (
	// groupBytes of data files are indexed at a time. That is all the work that a kill loses.
	groupBytes = 4 << 30
	// A part takes in all smaller ones once they have one in growth of its rows, or if it has under
	// smallRows. So the parts are few, and a key is rewritten a logarithmic number of times.
	growth, smallRows = 8, 1 << 14
	// A part of fullRows grows no further, and maxJoined parts are read side by side.
	fullRows, maxJoined = 1 << 30, 32
	// maxSurveys bounds how often work starts again because another process got there first.
	maxSurveys = 8
)

// repeated runs work again if a part or a data file has gone under it, or it has removed a damaged part.
func repeated(work func() error) (err error) {
	for range maxSurveys {
		err = work()
		if _, isDamage := errors.AsType[*damagedError](err); !isDamage && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errOvertaken) {
			break
		}
	}
	return err
}

// Due reports whether a commit calls for CatchUp. Whoever declares an index builds it.
func Due(committed *state.Snapshot) bool {
	if !Any(committed) {
		return false
	}
	operation := committed.OwnOperation()
	return operation != CreateOperation && operation != DropOperation
}

// CatchUp is the work behind a commit. Of a large backlog it indexes only the newest files.
func CatchUp(ctx context.Context, committed *state.Snapshot) error {
	_, err := tend(ctx, committed.Log, false, func(u *upkeep) error {
		slices.Reverse(u.Uncovered)
		if groups := u.Groups(groupBytes); len(groups) > 0 {
			if err := u.add(u.build(ctx, u.snapshot, groups[0])); err != nil {
				return err
			}
		}
		return u.joinWhile(ctx, toJoin)
	})
	return err
}

// Complete makes an index cover every file of the latest version. Progress counts files, and may be nil.
func (x *Index) Complete(ctx context.Context, log *state.Log, verify bool, progress func(done, total int64)) error {
	_, err := tend(ctx, log, verify, func(u *upkeep) error {
		if u.App != x.App {
			return nil
		}
		done := 0
		for _, files := range u.Groups(groupBytes) {
			if err := u.add(u.build(ctx, u.snapshot, files)); err != nil {
				return err
			}
			if done += len(files); progress != nil {
				progress(int64(done), int64(len(u.Uncovered)))
			}
		}
		return u.joinWhile(ctx, toJoin)
	})
	return err
}

// Sweep deletes the parts that are of no use.
func Sweep(ctx context.Context, log *state.Log) error {
	_, err := tend(ctx, log, false, func(*upkeep) error { return nil })
	return err
}

// Purge leaves no hash from a file that the latest version lacks. It returns the files in Dir that it knows nothing of.
func Purge(ctx context.Context, log *state.Log) (unknown []string, _ error) {
	s, err := tend(ctx, log, false, func(u *upkeep) error {
		return u.joinWhile(ctx, func(parts []*keptPart) []*keptPart {
			return firstThat(parts, func(p *keptPart) bool { return p.keptFiles < int64(len(p.files)) })
		})
	})
	if err != nil {
		return nil, err
	}
	return s.unknown, remove(ctx, log, s.otherFormats)
}

// upkeep is work on one index. Any number of them may race: a part is deleted only if what it
// knows is useless or is in another, and a reader that misses one lists them again.
type upkeep struct {
	*Coverage
	snapshot *state.Snapshot
}

// tend deletes the useless parts, and then works on each index.
func tend(ctx context.Context, log *state.Log, verify bool, work func(*upkeep) error) (s *Survey, err error) {
	err = repeated(func() (err error) {
		if s, err = takeSurvey(ctx, log, verify); err != nil {
			return err
		}
		useless := s.strays
		for _, c := range s.Indexes {
			useless = append(useless, c.Damaged...)
			c.parts = slices.DeleteFunc(c.parts, func(p *keptPart) bool {
				if p.keptFiles == 0 {
					useless = append(useless, p.Name)
				}
				return p.keptFiles == 0
			})
		}
		if err := remove(ctx, log, useless); err != nil {
			return err
		}
		log.Paths.RemoveEmptiedDirs(s.strays)
		for _, c := range s.usable() {
			if err := work(&upkeep{c, s.Snapshot}); err != nil {
				return fmt.Errorf("the index of %s: %w", c.Column, err)
			}
		}
		return nil
	})
	return s, err
}

func remove(ctx context.Context, log *state.Log, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return log.Store.Delete(ctx, names...)
}

func (u *upkeep) add(written *part, err error) error {
	if err == nil {
		u.parts = append(u.parts, keptForAll(written))
	}
	return err
}

// joinWhile replaces the chosen parts by one, for as long as any are chosen.
func (u *upkeep) joinWhile(ctx context.Context, choose func([]*keptPart) []*keptPart) error {
	for chosen := choose(u.parts); len(chosen) > 0; chosen = choose(u.parts) {
		err := u.add(u.join(ctx, u.snapshot, chosen))
		if damage, isDamage := errors.AsType[*damagedError](err); isDamage {
			return cmp.Or(remove(ctx, u.snapshot.Log, []string{damage.name}), err)
		} else if err != nil {
			return err
		}
		names := make([]string, len(chosen))
		for i, p := range chosen {
			names[i] = p.Name
		}
		if err := remove(ctx, u.snapshot.Log, names); err != nil {
			return err
		}
		u.parts = slices.DeleteFunc(u.parts, func(p *keptPart) bool { return slices.Contains(names, p.Name) })
	}
	return nil
}

// toJoin chooses the small parts that have piled up, or else one of which over a third is dead.
func toJoin(parts []*keptPart) []*keptPart {
	rising := slices.DeleteFunc(slices.Clone(parts), func(p *keptPart) bool { return p.keptRows >= fullRows })
	slices.SortStableFunc(rising, func(a, b *keptPart) int { return cmp.Compare(a.keptRows, b.keptRows) })
	count, smaller := 0, int64(0)
	for i, p := range rising[:min(len(rising), maxJoined)] {
		if smaller+p.keptRows > maxRows {
			break
		}
		if p.keptRows < smallRows || smaller*growth >= p.keptRows {
			count = i + 1
		}
		smaller += p.keptRows
	}
	if count > 1 {
		return rising[:count]
	}
	return firstThat(parts, func(p *keptPart) bool { return 3*p.keptRows < 2*p.rows })
}

func firstThat(parts []*keptPart, test func(*keptPart) bool) []*keptPart {
	if i := slices.IndexFunc(parts, test); i >= 0 {
		return []*keptPart{parts[i]}
	}
	return nil
}
