package layout

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

// Recorded reads layouts taken from real clusters: a JSON object from each
// history to its masters' slot ranges.
func Recorded(path string) ([]*Layout, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var recorded map[string][][][2]int
	if err := json.Unmarshal(data, &recorded); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var layouts []*Layout
	for _, history := range slices.Sorted(maps.Keys(recorded)) {
		l := &Layout{History: history, Masters: len(recorded[history])}
		for master, ranges := range recorded[history] {
			for _, r := range ranges {
				for slot := r[0]; slot <= r[1]; slot++ {
					l.Owner[slot] = uint8(master)
				}
			}
		}
		layouts = append(layouts, l)
	}
	return layouts, nil
}

// Fresh returns a newly created cluster of each size.
func Fresh() []*Layout {
	var layouts []*Layout
	for masters := MinMasters; masters <= MaxMasters; masters++ {
		layouts = append(layouts, Create(masters))
	}
	return layouts
}

// Training returns the rebalanced layouts that the tables are fitted to.
func Training() []*Layout {
	rng := rand.New(rand.NewPCG(1, 0))
	return slices.Concat(
		draw(1792, rng, func(l *Layout) bool { return !heldOut(l) && !l.Shrunk }),
		draw(256, rng, func(l *Layout) bool { return !heldOut(l) && l.Shrunk }),
	)
}

// HeldOut returns rebalanced layouts whose histories the search never sees.
func HeldOut() (grown, shrunk []*Layout) {
	rng := rand.New(rand.NewPCG(2, 0))
	return draw(300, rng, func(l *Layout) bool { return heldOut(l) && !l.Shrunk }),
		draw(300, rng, func(l *Layout) bool { return heldOut(l) && l.Shrunk })
}

// heldOut sets aside a quarter of the histories. It goes by history because two
// layouts with the same one may differ in only a slot or two. A cluster that
// grew at most once is too common to leave out of the fit.
func heldOut(l *Layout) bool {
	common := !l.Shrunk && strings.Count(l.History, "-") <= 1
	return !common && crc32.ChecksumIEEE([]byte(l.History))%4 == 2
}

// draw returns count random layouts, no two alike.
func draw(count int, rng *rand.Rand, wanted func(*Layout) bool) []*Layout {
	var layouts []*Layout
	seen := map[outline]bool{}
	for len(layouts) < count {
		if l := randomHistory(rng); wanted(l) && !seen[l.outline()] {
			seen[l.outline()] = true
			layouts = append(layouts, l)
		}
	}
	return layouts
}

// outline samples a layout's owners, numbered in order of appearance, so that
// layouts which differ only in rounding or numbering mostly share one.
type outline [61]uint8

func (l *Layout) outline() (o outline) {
	var appeared []uint8
	for i := range o {
		owner := l.Owner[(2*i+1)*Slots/(2*len(o))]
		if !slices.Contains(appeared, owner) {
			appeared = append(appeared, owner)
		}
		o[i] = uint8(slices.Index(appeared, owner))
	}
	return o
}

// randomHistory resizes a cluster one to four times, at most doubling or
// halving it. Small clusters and small steps are the likeliest.
func randomHistory(rng *rand.Rand) *Layout {
	small := func(n int) int { return min(rng.IntN(n), rng.IntN(n)) }
	l := Create(MinMasters + small(10))
	for range 1 + small(4) {
		if l.Masters == MinMasters || l.Masters < MaxMasters && rng.IntN(5) > 0 {
			l = l.Rebalance(min(l.Masters+1+small(l.Masters), MaxMasters), rng)
			continue
		}
		if rng.IntN(2) == 0 {
			l = l.renumbered(rng)
		}
		l = l.Rebalance(max(l.Masters-1-small(l.Masters/2), MinMasters), rng)
	}
	return l
}
