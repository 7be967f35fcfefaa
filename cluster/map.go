package cluster

import (
	"maps"
	"slices"
)

// Range is a run of slots, First to Last inclusive, served by one master.
type Range struct {
	First, Last int
	Master      string
}

// Map says which master serves each slot. It is immutable, and so safe for
// concurrent use. In the zero Map no slot is served.
type Map struct {
	ranges  []Range        // ascending, disjoint, and as long as they can be
	highest map[string]int // each master's highest slot
}

// NewMap returns the map made of ranges, in any order. Where they overlap the
// later one wins. Slots outside [0, Slots) are ignored, and a range with no
// Master is unserved.
func NewMap(ranges []Range) *Map {
	owners := make([]string, Slots)
	for _, r := range ranges {
		for slot := max(r.First, 0); slot <= min(r.Last, Slots-1); slot++ {
			owners[slot] = r.Master
		}
	}
	m := &Map{highest: map[string]int{}}
	first := 0
	for slot, master := range owners {
		if slot+1 < Slots && owners[slot+1] == master {
			continue
		}
		if master != "" {
			m.ranges = append(m.ranges, Range{First: first, Last: slot, Master: master})
			m.highest[master] = slot
		}
		first = slot + 1
	}
	return m
}

// With returns a copy of m in which master serves slot, as after a MOVED reply.
func (m *Map) With(slot int, master string) *Map {
	return NewMap(append(slices.Clone(m.ranges), Range{First: slot, Last: slot, Master: master}))
}

// Master returns the master that serves slot, or "" if none does.
func (m *Map) Master(slot int) string {
	i, _ := slices.BinarySearchFunc(m.ranges, slot, func(r Range, slot int) int { return r.Last - slot })
	if i == len(m.ranges) || slot < m.ranges[i].First {
		return ""
	}
	return m.ranges[i].Master
}

// Masters returns, sorted, the masters that serve at least one slot.
func (m *Map) Masters() []string {
	return slices.Sorted(maps.Keys(m.highest))
}

// Highest returns the highest slot that master serves, if it serves any.
func (m *Map) Highest(master string) (slot int, ok bool) {
	slot, ok = m.highest[master]
	return slot, ok
}

// Spread returns the share of name slots, from 0 to 1, whose voters are all
// served and all on different masters. It panics unless voters is 3 or 5.
func (m *Map) Spread(voters int) float64 {
	spread := 0
	for row := range rows {
		if m.separates(tableRow(row, voters)) {
			spread++
		}
	}
	return float64(spread) / rows
}

func (m *Map) separates(slots []int) bool {
	seen := make([]string, 0, len(slots))
	for _, slot := range slots {
		master := m.Master(slot)
		if master == "" || slices.Contains(seen, master) {
			return false
		}
		seen = append(seen, master)
	}
	return true
}
