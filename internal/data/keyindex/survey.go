package keyindex

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/stats"
)

// Survey is what a table's indexes hold of one version.
type Survey struct {
	// Snapshot was read after the parts were listed, so a file that it lacks is none that is yet to come.
	Snapshot *state.Snapshot
	Indexes  []*Coverage

	// strays are the parts of no index, and what dead uploads have left.
	strays []string
	// otherFormats are parts that another release has written, and unknown files that none has.
	otherFormats, unknown []string
}

// Coverage is what one index holds.
type Coverage struct {
	*Index
	// Files counts the live files, and Uncovered has those that no part lists, oldest first.
	Files     int64
	Uncovered []Unindexed
	// Damaged names the parts that cannot be believed.
	Damaged []string

	parts []*keptPart
	// places says which part each file is kept in.
	places map[digest]place
}

// Unindexed is a data file without its statistics, and its rows if they are known.
type Unindexed struct {
	*actions.Add
	rows int64
}

type place struct {
	*keptPart
	position int
}

// keptPart is a part, and the live files that it is kept for.
type keptPart struct {
	*part
	keeps               []bool
	keptFiles, keptRows int64
}

func keptForAll(p *part) *keptPart {
	return &keptPart{p, slices.Repeat([]bool{true}, len(p.files)), int64(len(p.files)), p.rows}
}

// Parts counts the sound parts and their bytes, and the rows of the live files that they cover.
func (c *Coverage) Parts() (parts, bytes, rows int64) {
	for _, p := range c.parts {
		bytes, rows = bytes+p.Size, rows+p.keptRows
	}
	return int64(len(c.parts)), bytes, rows
}

// Of returns what one index holds, or nil if it is not declared.
func (s *Survey) Of(x *Index) *Coverage {
	if i := slices.IndexFunc(s.Indexes, func(c *Coverage) bool { return c.App == x.App }); i >= 0 {
		return s.Indexes[i]
	}
	return nil
}

// TakeSurvey only reads. With verify it reads every block, and otherwise only the parts' heads.
func TakeSurvey(ctx context.Context, log *state.Log, verify bool) (s *Survey, err error) {
	err = repeated(func() (err error) {
		s, err = takeSurvey(ctx, log, verify)
		return err
	})
	return s, err
}

func takeSurvey(ctx context.Context, log *state.Log, verify bool) (*Survey, error) {
	objects, err := parallel.Collect(log.Store.List(ctx, logstore.ListOptions{Dir: Dir, Recursive: true}))
	if err != nil {
		return nil, err
	}
	s := &Survey{}
	if s.Snapshot, err = log.Latest(ctx); err != nil {
		return nil, err
	}
	for _, x := range Declared(s.Snapshot) {
		s.Indexes = append(s.Indexes, &Coverage{Index: x})
	}
	listed := s.sortStored(objects)
	for _, c := range s.usable() {
		if err := c.open(ctx, log.Store, listed[c], verify); err != nil {
			return nil, err
		}
	}
	return s, s.placeFiles(ctx)
}

func (s *Survey) usable() []*Coverage {
	return slices.DeleteFunc(slices.Clone(s.Indexes), func(c *Coverage) bool { return c.Unusable != nil })
}

// sortStored returns the parts of each index.
func (s *Survey) sortStored(objects []logstore.Object) map[*Coverage][]logstore.Object {
	slices.SortFunc(objects, func(a, b logstore.Object) int { return strings.Compare(a.Name, b.Name) })
	log, byDir, listed := s.Snapshot.Log, map[string]*Coverage{}, map[*Coverage][]logstore.Object{}
	for _, c := range s.usable() {
		byDir[c.dir()] = c
	}
	for _, object := range objects {
		switch owner := byDir[path.Dir(object.Name)]; {
		case log.Paths.BehindLink(object.Name):
			s.unknown = append(s.unknown, object.Name)
		case datafile.IsTemporary(object.Name):
			if log.Env.Now().Sub(object.ModTime) > retention.WriteAllowance {
				s.strays = append(s.strays, object.Name)
			}
		case !partName.MatchString(object.Name):
			s.unknown = append(s.unknown, object.Name)
		case !isReadablePart(object.Name):
			s.otherFormats = append(s.otherFormats, object.Name)
		case owner == nil:
			s.strays = append(s.strays, object.Name)
		default:
			listed[owner] = append(listed[owner], object)
		}
	}
	return listed
}

func (c *Coverage) open(ctx context.Context, store logstore.Store, objects []logstore.Object, verify bool) error {
	parts := make([]*part, len(objects))
	err := parallel.Each(ctx, storeio.Workers(store), len(objects), func(ctx context.Context, i int) error {
		p, err := c.openPart(ctx, store, objects[i])
		if err == nil && verify {
			err = p.verify(ctx)
		}
		if _, isDamage := errors.AsType[*damagedError](err); isDamage {
			return nil
		}
		parts[i] = p
		return err
	})
	if err != nil {
		return err
	}
	for i, p := range parts {
		if p == nil {
			c.Damaged = append(c.Damaged, objects[i].Name)
		} else {
			c.parts = append(c.parts, &keptPart{part: p, keeps: make([]bool, len(p.files))})
		}
	}
	// All processes agree on this order, so two of them never each delete the copy that the other keeps.
	slices.SortFunc(c.parts, func(a, b *keptPart) int { return cmp.Or(cmp.Compare(b.rows, a.rows), strings.Compare(a.Name, b.Name)) })
	c.places = map[digest]place{}
	for _, p := range slices.Backward(c.parts) {
		for i, file := range p.files {
			c.places[file.id] = place{p, i}
		}
	}
	return nil
}

func (s *Survey) placeFiles(ctx context.Context) error {
	usable := s.usable()
	if len(usable) == 0 {
		return nil
	}
	for file, err := range s.Snapshot.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return err
		}
		id := fileID(s.Snapshot.Log, file)
		for _, c := range usable {
			c.Files++
			if at, isCovered := c.places[id]; !isCovered {
				bare := &actions.Add{Path: file.Path, PartitionValues: file.PartitionValues, Size: file.Size, ModificationTime: file.ModificationTime}
				c.Uncovered = append(c.Uncovered, Unindexed{bare, max(stats.NumRecords(file.Stats), 0)})
			} else if !at.keeps[at.position] {
				at.keeps[at.position] = true
				at.keptFiles, at.keptRows = at.keptFiles+1, at.keptRows+int64(at.files[at.position].rows)
			}
		}
	}
	return nil
}

// Groups cuts the uncovered files into runs of about so many bytes, for one part each.
func (c *Coverage) Groups(mostBytes int64) (groups [][]*actions.Add) {
	const mostRows = 1 << 28
	var bytes, rows int64
	for _, file := range c.Uncovered {
		if bytes, rows = bytes+file.Size, rows+file.rows; len(groups) == 0 || bytes > mostBytes || rows > mostRows {
			groups, bytes, rows = append(groups, nil), file.Size, file.rows
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], file.Add)
	}
	return groups
}
