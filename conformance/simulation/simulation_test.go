package simulation_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var (
	seeds     = flag.Uint64("seeds", 0, "how many seeds to run of each scenario and mechanism; 0 is a quick number")
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	showTrace = flag.Bool("trace-requests", false, "print the requests of a failing seed")
)

var mechanisms = []mechanism{conditionalPut, dynamoDB, catalogManaged}

var commits = scenario{
	name:  "commits",
	roles: []role{appender, producer, producer, overwriter, reader, checkpointer},
	check: checkProducer,
}

// explore runs a scenario with each mechanism, for quick seeds unless the flag says otherwise.
func explore(t *testing.T, s scenario, quick uint64) {
	count := *seeds
	if count == 0 && testing.Short() {
		count = quick/10 + 1
	} else if count == 0 {
		count = quick
	}
	for _, m := range mechanisms {
		if m == catalogManaged && s.byPathOnly {
			continue
		}
		t.Run(string(m), func(t *testing.T) {
			t.Parallel()
			versions, unknown, lostReplies, deadPublishers := 0, 0, 0, 0
			for seed := *firstSeed; seed < *firstSeed+count; seed++ {
				w := simulate(t, s, m, seed)
				if len(w.violations) > 0 && *showTrace {
					t.Log(strings.Join(w.scheduler.trace, "\n"))
				}
				if len(w.violations) > 0 {
					t.Fatalf("%s: replay with -seed %d -seeds 1 -trace-requests\n%s", s.name, seed, strings.Join(w.violations, "\n"))
				}
				versions += len(w.versions)
				lostReplies += w.scheduler.count(ratification, failAfter, landsLate, cutOff, cancelled)
				deadPublishers += w.scheduler.count(publication, killBefore, killAfter)
				for _, write := range w.writes {
					if write.unknownOutcome != nil {
						unknown++
					}
				}
			}
			t.Logf("%d seeds, %d versions, %d writes of unknown outcome", count, versions, unknown)
			if m == catalogManaged {
				t.Logf("%d replies of the catalog were lost, and %d publishers died", lostReplies, deadPublishers)
			}
		})
	}
}

func TestCommitsSurviveFaults(t *testing.T) { explore(t, commits, 150) }

// With a catalog, the goroutines of one client share requests to it, in an order that no seed fixes.
func TestASeedReplays(t *testing.T) {
	for seed := range uint64(5) {
		for _, m := range []mechanism{conditionalPut, dynamoDB} {
			first, second := simulate(t, commits, m, seed).scheduler.trace, simulate(t, commits, m, seed).scheduler.trace
			if len(first) < 50 || !slices.Equal(first, second) {
				t.Fatalf("seed %d with %s made %d requests, then %d others", seed, m, len(first), len(second))
			}
		}
	}
}

// The model must notice by itself, without the store's word that it overwrote a commit.
func TestAStoreThatIgnoresPutIfAbsentIsCaught(t *testing.T) {
	const tried = 10
	crowded, caught := commits, 0
	crowded.roles = append(slices.Clone(commits.roles), appender, appender, appender)
	for seed := range uint64(tried) {
		if slices.ContainsFunc(simulate(t, crowded, nothing, seed).violations, func(v string) bool { return strings.Contains(v, "and the model") }) {
			caught++
		}
	}
	if caught < tried/2 {
		t.Fatalf("the model caught %d of %d seeds", caught, tried)
	}
}
