package main

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/redlock/redlock/cluster/internal/layout"
)

const rows = 256

// The search uses integers alone, so that every platform finds the same tables.
const (
	epochs        = 200
	movesPerEpoch = 150_000
	startHeat     = 3000 // the typical rise in cost accepted at first; it falls to 0

	baseWeight     = 4    // of a training layout that is doing well
	requiredWeight = 2000 // of a required layout at first; it compounds while the layout is missed

	promisedLoad   = 120 // percent of the mean, never passed on a required layout
	preferredLoad  = 112 // lower, to leave room on layouts outside the fit
	overloadWeight = 40
	forbidden      = 1 << 24
)

// spec describes one table.
type spec struct {
	name      string
	voters    int
	goalRows  int // a training layout with more crowded rows gains weight
	maxWeight int // and stops gaining here
}

// search is a simulated annealing of one table. The cost is the voters that
// crowd a master plus the load over the limit, summed over all layouts.
type search struct {
	spec
	table    [][]int
	taken    [layout.Slots]bool
	required *panel
	training []*panel
	loads    *loads
	rng      *rand.Rand
}

// fit returns a table of distinct slots that crowds no master of a required
// layout, and as few as it can of the training layouts.
func fit(want spec, required, training []*layout.Layout) ([][]int, error) {
	s := newSearch(want, required, training)
	for epoch := range epochs {
		s.reweigh()
		left := epochs - 1 - epoch
		heat := startHeat * left * left / (epochs * epochs)
		for range movesPerEpoch {
			s.tryMove(heat)
		}
	}
	for i, crowded := range s.required.crowdedRows(s.table) {
		if crowded > 0 {
			return nil, fmt.Errorf("%d rows of %d voters crowd a master of layout %s", crowded, s.voters, required[i].History)
		}
	}
	for _, row := range s.table {
		slices.Sort(row)
	}
	return s.table, nil
}

func newSearch(want spec, required, training []*layout.Layout) *search {
	voters := want.voters
	s := &search{
		spec:     want,
		required: newPanel(required, voters),
		loads:    &loads{tableSlots: rows * voters},
		rng:      rand.New(rand.NewPCG(uint64(voters), 0)),
	}
	for layouts := range slices.Chunk(training, panelSize) {
		s.training = append(s.training, newPanel(layouts, voters))
	}
	for _, l := range required {
		s.loads.watch(l, promisedLoad, forbidden)
	}
	for _, l := range slices.Concat(required, training) {
		s.loads.watch(l, preferredLoad, overloadWeight)
		for _, slot := range l.Highest() {
			s.taken[slot] = true // left to the server's own record
		}
	}
	// Start from an even stride.
	for r := range rows {
		row := make([]int, voters)
		for voter := range row {
			slot := (voter*rows + r) * layout.Slots / (rows * voters)
			for s.taken[slot] {
				slot = (slot + 1) % layout.Slots
			}
			row[voter], s.taken[slot] = slot, true
			s.loads.add(slot, 1)
		}
		s.table = append(s.table, row)
	}
	return s
}

// reweigh shifts weight to the layouts that fare worst, since the aim is a good
// worst case. Layouts that shrank are not chased: no table suits them all.
func (s *search) reweigh() {
	for i, crowded := range s.required.crowdedRows(s.table) {
		if crowded > 0 || s.required.weights[i] == 0 {
			s.required.weights[i] += requiredWeight + s.required.weights[i]/8
		}
	}
	for _, p := range s.training {
		for i, crowded := range p.crowdedRows(s.table) {
			weight := p.weights[i]
			if !p.layouts[i].Shrunk {
				weight += (crowded - s.goalRows) / 2
			}
			p.weights[i] = min(max(weight, baseWeight), s.maxWeight)
		}
	}
}

// tryMove changes one voter at random, unless that costs more than a random
// allowance, whose odds halve with each multiple of heat.
func (s *search) tryMove(heat int) {
	allowance := heat*bits.TrailingZeros64(s.rng.Uint64()) + s.rng.IntN(heat+1)
	r, voter := s.rng.IntN(rows), s.rng.IntN(s.voters)
	switch row := s.table[r]; s.rng.IntN(8) {
	case 0:
		s.tryRelocate(row, voter, s.rng.IntN(layout.Slots), allowance)
	case 1:
		nearby := (row[voter] + layout.Slots + s.rng.IntN(513) - 256) % layout.Slots
		s.tryRelocate(row, voter, nearby, allowance)
	default:
		other := s.table[(r+1+s.rng.IntN(rows-1))%rows]
		s.trySwap(row, voter, other, s.rng.IntN(len(other)), allowance)
	}
}

func (s *search) tryRelocate(row []int, voter, slot, allowance int) {
	if s.taken[slot] {
		return
	}
	old := row[voter]
	cost, ok := s.crowdingCost(allowance, func(p *panel) int { return p.cost(row, voter, slot) })
	if !ok || cost+s.loads.cost(old, slot) > allowance {
		return
	}
	row[voter], s.taken[old], s.taken[slot] = slot, false, true
	s.loads.add(old, -1)
	s.loads.add(slot, 1)
}

// trySwap trades a[i] for b[j], which leaves every master's load as it was.
func (s *search) trySwap(a []int, i int, b []int, j, allowance int) {
	cost, ok := s.crowdingCost(allowance, func(p *panel) int { return p.cost(a, i, b[j]) + p.cost(b, j, a[i]) })
	if ok && cost <= allowance {
		a[i], b[j] = b[j], a[i]
	}
}

// crowdingCost sums a move's cost over the panels. Most moves are ruled out by
// the required layouts alone, and then the rest are not asked.
func (s *search) crowdingCost(allowance int, costOn func(*panel) int) (cost int, ok bool) {
	if cost = costOn(s.required); cost > allowance {
		return 0, false
	}
	for _, p := range s.training {
		cost += costOn(p)
	}
	return cost, true
}
