package main

import "github.com/redlock/redlock/cluster/internal/layout"

// loads tracks how many more of a table's slots each master of each layout can
// take before it passes a limit.
type loads struct {
	tableSlots int
	owners     [layout.Slots][]uint8 // by slot, then layout
	room       [][layout.MaxMasters]int
	weights    []int
}

// watch charges weight for load on l above loadLimit, in percent of the mean.
// It must come before any add.
func (ld *loads) watch(l *layout.Layout, loadLimit, weight int) {
	var room [layout.MaxMasters]int
	for master := range l.Masters {
		room[master] = ld.tableSlots * loadLimit / 100 / l.Masters
	}
	ld.room, ld.weights = append(ld.room, room), append(ld.weights, weight)
	for slot, owner := range &l.Owner {
		ld.owners[slot] = append(ld.owners[slot], owner)
	}
}

func (ld *loads) add(slot, count int) {
	for i, owner := range ld.owners[slot] {
		ld.room[i][owner] -= count
	}
}

// cost returns the change in overload if a voter moved between two slots. Each
// voter over the limit costs more than the one before.
func (ld *loads) cost(from, to int) (sum int) {
	takers := ld.owners[to]
	for i, giver := range ld.owners[from] {
		if taker := takers[i]; taker != giver {
			sum += ld.weights[i] * (max(0, 1-ld.room[i][taker]) - max(0, -ld.room[i][giver]))
		}
	}
	return sum
}
