package cluster

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var voterCounts = []int{3, 5}

func TestPlaceDependsOnlyOnTheNamesSlot(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for range 2000 {
		name := randomName(rng)
		for _, voters := range voterCounts {
			require.Len(t, Place(name, voters), voters)
			require.Equal(t, Place(Tag(Slot(name)), voters), Place(name, voters), "name %q", name)
		}
	}
	assert.Equal(t, Place("{user:7}:cart", 3), Place("orders:{user:7}", 3))
}

func TestNoSlotAppearsTwiceInATable(t *testing.T) {
	for _, voters := range voterCounts {
		assert.Len(t, tableSlots(voters), rows*voters)
	}
}

func tableSlots(voters int) map[int]bool {
	slots := map[int]bool{}
	for row := range rows {
		for _, slot := range tableRow(row, voters) {
			slots[slot] = true
		}
	}
	return slots
}

func TestPlaceRefusesOtherVoterCounts(t *testing.T) {
	assert.PanicsWithValue(t, "cluster: a name has 3 or 5 voters, not 4", func() { Place("a", 4) })
}
