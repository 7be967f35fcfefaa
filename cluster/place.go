package cluster

import (
	"fmt"
	"iter"
)

//go:generate go run ./internal/fit

// rows is the length of each placement table. It divides Slots, so every row
// serves as many name slots as any other.
const rows = 256

// Place returns the slots of name's voters. They depend only on Slot(name) and
// voters, never on the topology: two views of a cluster would otherwise give
// two disjoint quorums. The result is shared and must not be modified.
//
// Place panics unless voters is 3 or 5.
func Place(name string, voters int) []int {
	return tableRow(Slot(name)%rows, voters)
}

// Rows yields every result that Place can give for a voter count, once. No slot
// is in two of them.
func Rows(voters int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for row := range rows {
			if !yield(tableRow(row, voters)) {
				return
			}
		}
	}
}

func tableRow(row, voters int) []int {
	switch voters {
	case 3:
		return threeVoters[row][:]
	case 5:
		return fiveVoters[row][:]
	default:
		panic(fmt.Sprintf("cluster: a name has 3 or 5 voters, not %d", voters))
	}
}
