package keyindex

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored returns a part of one file whose rows have some hashes, sorted in runs of 1,000.
func stored(t *testing.T, x *Index, hashes []uint64) []byte {
	entries := &sorter{runEntries: 1000}
	defer entries.spools.Close()
	for row, hash := range hashes {
		entries.held = append(entries.held, entry{hash, uint32(row)})
		check(t, entries.spillIfFull())
	}
	if want := len(hashes) / 1000; len(entries.runs) != want {
		t.Fatalf("%d runs have spilled, not %d", len(entries.runs), want)
	}
	var content bytes.Buffer
	d := &draft{files: []coveredFile{{rows: uint32(len(hashes))}}, rows: int64(len(hashes)), streams: entries.streams()}
	check(t, new(part).encode(t.Context(), &content, x.id, d))
	return content.Bytes()
}

func opened(t *testing.T, x *Index, content []byte) (*part, error) {
	store := logstore.Memory()
	check(t, store.Put(t.Context(), "part", bytes.NewReader(content)))
	return x.openPart(t.Context(), store, logstore.Object{Name: "part", Size: int64(len(content))})
}

func TestAPartFindsEveryRowOfAHash(t *testing.T) {
	random, x := rand.New(rand.NewPCG(1, 2)), &Index{}
	for _, rows := range []int{0, 1, 256, 257, 2000, 30_500} {
		for _, distinct := range []uint64{1, 7, 1 << 20} {
			hashes := make([]uint64, rows)
			for i := range hashes {
				hashes[i] = random.Uint64N(distinct) * 0x9e3779b97f4a7c15
			}
			p, err := opened(t, x, stored(t, x, hashes))
			check(t, err)
			sought := slices.Concat([]uint64{0, 1, 1<<64 - 1}, hashes[:min(rows, 20)])
			slices.Sort(sought)
			var got, want []entry
			for _, block := range p.blocksWith(sought) {
				entries, err := p.readBlocks(t.Context(), nil, block, block+1)
				check(t, err)
				got = append(got, withHashes(entries, sought)...)
			}
			for row, hash := range hashes {
				if slices.Contains(sought, hash) {
					want = append(want, entry{hash, uint32(row)})
				}
			}
			if slices.SortFunc(got, func(a, b entry) int { return cmp.Compare(a.row, b.row) }); !slices.Equal(got, want) {
				t.Fatalf("%d rows with %d keys: found %d, want %d", rows, distinct, len(got), len(want))
			}
		}
	}
}

func TestAnyDamageToAPartIsNoticed(t *testing.T) {
	x, hashes := &Index{id: digest{1}}, make([]uint64, 300)
	for i := range hashes {
		hashes[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	sound := stored(t, x, hashes)
	refused := func(x *Index, content []byte) bool {
		p, err := opened(t, x, content)
		if err == nil {
			err = p.verify(t.Context())
		}
		_, isDamage := errors.AsType[*damagedError](err)
		return isDamage
	}
	if refused(x, sound) || !refused(&Index{id: digest{2}}, sound) {
		t.Fatal("a sound part must be taken by its own index alone")
	}
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		if !refused(x, flipped) || !refused(x, sound[:at]) {
			t.Fatalf("a flip or a cut at byte %d of %d passes", at, len(sound))
		}
	}
}

func TestATrickleLeavesFewPartsAndRewritesLittle(t *testing.T) {
	const commits, commitRows = 50_000, 1000
	var parts []*keptPart
	var most int
	var rewritten int64
	for range commits {
		parts = append(parts, keptForAll(&part{rows: commitRows}))
		for chosen := toJoin(parts); chosen != nil; chosen = toJoin(parts) {
			joined := &part{}
			for _, p := range chosen {
				joined.rows += p.rows
			}
			parts = append(slices.DeleteFunc(parts, func(p *keptPart) bool { return slices.Contains(chosen, p) }), keptForAll(joined))
			rewritten += joined.rows
		}
		most = max(most, len(parts))
	}
	if each := rewritten / (commits * commitRows); most > 5 || each > 40 {
		t.Fatalf("there were up to %d parts, and a key was rewritten %d times", most, each)
	}
}

// The wanted values are XXH64 of the bytes that the reference describes.
func TestHashesStayAsTheyAreStored(t *testing.T) {
	for _, c := range []struct {
		typ   string
		value any
		want  uint64
	}{
		{"TINYINT", int64(0), 0x34c96acdcadb1bbb}, {"BIGINT", int64(0), 0x34c96acdcadb1bbb}, {"DATE", int64(0), 0x34c96acdcadb1bbb},
		{"STRING", "  ", 0xef46db3751d8e999}, {"STRING", "a", 0xd24ec4f1a98c6e5b}, {"BINARY", "a ", 0xd24ec4f1a98c6e5b},
		{"DECIMAL(9,2)", decimal128.Num{}, 0xaf09f71516247c32},
	} {
		typ, err := schema.ParseType(c.typ)
		check(t, err)
		var got []uint64
		eachHash(values.Array(typ, nil, c.value), func(_ int, hash uint64) { got = append(got, hash) })
		if !slices.Equal(got, []uint64{c.want}) {
			t.Errorf("%s %v: got %x, want %x", c.typ, c.value, got, c.want)
		}
	}
}
