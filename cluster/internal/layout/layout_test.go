package layout

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func recorded(t *testing.T) []*Layout {
	t.Helper()
	layouts, err := Recorded("../../testdata/slot-maps.json")
	require.NoError(t, err)
	require.NotEmpty(t, layouts)
	return layouts
}

// sameDivision ignores how the masters are numbered.
func sameDivision(a, b *Layout) bool {
	var twin [MaxMasters]uint8 // b's number for each of a's masters, plus one
	for slot, owner := range &a.Owner {
		if twin[owner] == 0 {
			twin[owner] = b.Owner[slot] + 1
		}
		if twin[owner] != b.Owner[slot]+1 {
			return false
		}
	}
	return a.Masters == b.Masters
}

func TestModelReproducesRealClusters(t *testing.T) {
	byHistory := map[string]*Layout{}
	for _, want := range recorded(t) { // sorted, so each comes after the one it grew from
		byHistory[want.History] = want
		t.Run(want.History, func(t *testing.T) {
			lastStep := strings.LastIndex(want.History, "-")
			if lastStep < 0 {
				assert.True(t, sameDivision(want, Create(want.Masters)))
				return
			}
			before, rng := byHistory[want.History[:lastStep]], rand.New(rand.NewPCG(1, 1))
			for range 5000 {
				if sameDivision(want, before.Rebalance(want.Masters, rng)) {
					return
				}
			}
			t.Error("no order of the nodes gives the real map")
		})
	}
}

func TestRebalanceLeavesMastersEven(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		l := randomHistory(rng)
		counts := make([]int, l.Masters)
		for _, owner := range &l.Owner {
			counts[owner]++
		}
		assert.GreaterOrEqual(t, slices.Min(counts), Slots/l.Masters, l.History)
	}
}

func TestRecordedHistoriesAreNotCountedAsHeldOut(t *testing.T) {
	for _, l := range recorded(t) {
		assert.False(t, heldOut(l), l.History)
	}
}
