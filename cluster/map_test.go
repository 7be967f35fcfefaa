package cluster

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// requireMatches compares m with a plain list of each slot's master.
func requireMatches(t *testing.T, owners []string, m *Map) {
	t.Helper()
	got, highest := make([]string, Slots), map[string]int{}
	for slot, master := range owners {
		got[slot] = m.Master(slot)
		if master != "" {
			highest[master] = slot
		}
	}
	require.True(t, slices.Equal(owners, got), "some slot has the wrong master")
	require.Equal(t, slices.Sorted(maps.Keys(highest)), m.Masters())
	for master, want := range highest {
		slot, ok := m.Highest(master)
		require.True(t, ok)
		require.Equal(t, want, slot)
	}
}

func TestMapAgreesWithAListOfOwners(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	masters := []string{"", "a", "b", "c", "d"}
	for range 30 {
		owners := make([]string, Slots)
		ranges := make([]Range, 1+rng.IntN(8))
		for i := range ranges {
			first := rng.IntN(Slots)
			ranges[i] = Range{first, min(first+rng.IntN(6000), Slots-1), masters[rng.IntN(len(masters))]}
			for slot := first; slot <= ranges[i].Last; slot++ {
				owners[slot] = ranges[i].Master
			}
		}
		before := NewMap(ranges)
		moved := []int{0, Slots - 1, ranges[0].First, ranges[0].Last, rng.IntN(Slots)}[rng.IntN(5)]
		to := masters[rng.IntN(len(masters))]
		after := before.With(moved, to)

		requireMatches(t, owners, before)
		owners[moved] = to
		requireMatches(t, owners, after)
	}
}

func TestMasterThatLosesItsLastSlotLeavesTheMap(t *testing.T) {
	m := NewMap([]Range{{0, 9, "a"}, {10, 10, "b"}}).With(10, "a")
	assert.Equal(t, []string{"a"}, m.Masters())
	_, ok := m.Highest("b")
	assert.False(t, ok)
}

func TestMapIgnoresSlotsThatDoNotExist(t *testing.T) {
	m := NewMap([]Range{{-5, Slots + 5, "a"}, {9, 3, "backwards"}}).With(Slots, "b")
	requireMatches(t, slices.Repeat([]string{"a"}, Slots), m)
	assert.Empty(t, m.Master(-1))
	assert.Empty(t, m.Master(Slots))
}

func TestZeroMapServesNothing(t *testing.T) {
	var m Map
	requireMatches(t, make([]string, Slots), &m)
	assert.Zero(t, m.Spread(3))
}

func TestSpreadCountsNamesWhoseVotersAreApart(t *testing.T) {
	ranges := make([]Range, Slots/1024)
	for i := range ranges {
		ranges[i] = Range{i * 1024, i*1024 + 1023, strconv.Itoa(i % 7)}
	}
	m := NewMap(ranges[1:]) // the first slots are unserved
	for _, voters := range voterCounts {
		apart := 0
		for slot := range Slots {
			masters := map[string]bool{"": true}
			for _, voter := range Place(Tag(slot), voters) {
				masters[m.Master(voter)] = true
			}
			if len(masters) == 1+voters {
				apart++
			}
		}
		require.Positive(t, apart)
		assert.InDelta(t, float64(apart)/Slots, m.Spread(voters), 1e-9)
	}
}
