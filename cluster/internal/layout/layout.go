// Package layout models how redis-cli divides slots among masters, and supplies
// the slot maps that the placement tables are fitted to and judged on.
package layout

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// The size of a cluster, in slots and in the masters that are modelled.
const (
	Slots      = 16384
	MinMasters = 3
	MaxMasters = 16
)

// Layout is one division of the slots among masters numbered from 0.
type Layout struct {
	History string // the cluster's sizes in turn, such as "3-5-4"
	Shrunk  bool   // whether a master ever left
	Masters int
	Owner   [Slots]uint8
}

// Create returns the layout that "redis-cli --cluster create" makes.
func Create(masters int) *Layout {
	l := &Layout{History: strconv.Itoa(masters), Masters: masters}
	// redis-cli accumulates in single precision, which moves some boundaries.
	share, end, slot := float32(Slots)/float32(masters), float32(0), 0
	for master := range masters {
		end += share
		last := int(math.Round(float64(end - 1)))
		if master == masters-1 {
			last = Slots - 1
		}
		for ; slot <= last; slot++ {
			l.Owner[slot] = uint8(master)
		}
	}
	return l
}

// Rebalance returns a layout that "redis-cli --cluster rebalance" can make of l
// when empty masters join, or the highest-numbered ones are given weight 0, to
// leave the given number. redis-cli breaks ties by the order of CLUSTER NODES,
// which is arbitrary; rng stands in for it.
func (l *Layout) Rebalance(masters int, rng *rand.Rand) *Layout {
	next := &Layout{
		History: fmt.Sprintf("%s-%d", l.History, masters),
		Shrunk:  l.Shrunk || masters < l.Masters,
		Masters: masters,
		Owner:   l.Owner,
	}
	order := rng.Perm(max(l.Masters, masters))
	surplus := l.surpluses(masters, order)
	slices.SortStableFunc(order, func(a, b int) int { return surplus[a] - surplus[b] })

	// The richest master gives its lowest slots to the poorest, then the next.
	poorest := 0
	for _, giver := range slices.Backward(order) {
		for slot := 0; surplus[giver] > 0; slot++ {
			if int(l.Owner[slot]) != giver {
				continue
			}
			taker := order[poorest]
			next.Owner[slot] = uint8(taker)
			surplus[giver]--
			if surplus[taker]++; surplus[taker] == 0 {
				poorest++
			}
		}
	}
	return next
}

// surpluses returns how many slots each master must give up, or take if negative.
func (l *Layout) surpluses(masters int, order []int) []int {
	surplus := make([]int, len(order))
	for _, owner := range &l.Owner {
		surplus[owner]++
	}
	for master := range masters {
		surplus[master] -= Slots / masters
	}
	// The remainder is dealt out in turn to the masters that are not giving.
	for i, remainder := 0, Slots%masters; remainder > 0; i++ {
		if master := order[i%len(order)]; surplus[master] <= 0 {
			surplus[master]--
			remainder--
		}
	}
	return surplus
}

// renumbered returns l with its masters shuffled, so that any may leave next.
func (l *Layout) renumbered(rng *rand.Rand) *Layout {
	next, number := *l, rng.Perm(l.Masters)
	for slot, owner := range &l.Owner {
		next.Owner[slot] = uint8(number[owner])
	}
	return &next
}

// FairShare is the fewest of a name's voters that its busiest master can carry.
func (l *Layout) FairShare(voters int) int {
	return (voters + l.Masters - 1) / l.Masters
}

// Highest returns each master's highest slot.
func (l *Layout) Highest() []int {
	highest := make([]int, l.Masters)
	for slot, owner := range &l.Owner {
		highest[owner] = slot
	}
	return highest
}
