package main

import (
	"math/bits"

	"github.com/redlock/redlock/cluster/internal/layout"
)

const panelSize = 64

// A panel judges a move on up to 64 layouts at once, one to each bit of a word.
type panel struct {
	layouts []*layout.Layout
	owners  [layout.Slots][4]uint64 // the four bits of each slot's master
	present uint64                  // the bits that stand for a layout
	pairsOK uint64                  // layouts too small to keep every voter apart
	weights [panelSize]int          // the cost of one crowded voter on each layout
}

func newPanel(layouts []*layout.Layout, voters int) *panel {
	p := &panel{layouts: layouts}
	for i, l := range layouts {
		p.present |= 1 << i
		if l.FairShare(voters) > 1 {
			p.pairsOK |= 1 << i
		}
		for slot, owner := range &l.Owner {
			for bit := range p.owners[slot] {
				p.owners[slot][bit] |= uint64(owner>>bit&1) << i
			}
		}
	}
	return p
}

// crowded returns the layouts on which slot's master already has its fair
// share of a row, not counting the voter at index skip.
func (p *panel) crowded(row []int, skip, slot int) uint64 {
	var once, twice uint64
	a := &p.owners[slot]
	for i, other := range row {
		if i == skip {
			continue
		}
		b := &p.owners[other]
		same := ^((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]))
		twice |= once & same
		once |= same
	}
	return (twice | once&^p.pairsOK) & p.present
}

// cost returns the change in weighted crowding if row[voter] became slot.
func (p *panel) cost(row []int, voter, slot int) int {
	before, after := p.crowded(row, voter, row[voter]), p.crowded(row, voter, slot)
	return p.weigh(after&^before) - p.weigh(before&^after)
}

func (p *panel) weigh(layouts uint64) (sum int) {
	for ; layouts != 0; layouts &= layouts - 1 {
		sum += p.weights[bits.TrailingZeros64(layouts)]
	}
	return sum
}

// crowdedRows counts, for each layout, the rows that crowd one of its masters.
func (p *panel) crowdedRows(table [][]int) []int {
	counts := make([]int, len(p.layouts))
	for _, row := range table {
		var crowded uint64
		for voter, slot := range row {
			crowded |= p.crowded(row, voter, slot)
		}
		for i := range counts {
			counts[i] += int(crowded >> i & 1)
		}
	}
	return counts
}
