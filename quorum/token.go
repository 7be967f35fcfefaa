package quorum

import (
	"slices"
	"time"

	"github.com/redlock/redlock/clock"
)

// Propose returns the lower median of the voters' clocks at a local instant, in
// microseconds, or zero until a majority of them are known. One wrong clock
// therefore cannot push tokens ahead.
func Propose(voters []Voter, at clock.Instant) int64 {
	earliest, _ := medianClock(len(voters), at, func(i int) *Evidence { return voters[i].Evidence() })
	return earliest
}

// Token returns the token for a won acquisition that was sent at the given
// instant. If that is not the proposal, it must be raised to on a majority.
//
// The token exceeds every mark that the round saw, which orders it after every
// holder that a voter remembers. The servers' clocks order it after those that
// they forgot: a proposal may trail them by the tolerance and a round trip, and
// its replacement not at all.
func (t Tally) Token(proposal int64, sent clock.Instant) int64 {
	var mark int64
	for i := range t.Votes {
		mark = max(mark, t.Votes[i].Mark)
	}
	earliest, latest := medianClock(len(t.Votes), sent, func(i int) *Evidence { return t.Votes[i].Evidence })
	if proposal > mark && proposal >= earliest-t.Rules.Tolerance.Microseconds() {
		return proposal
	}
	// Not ahead of the clocks either, since they were read after the round was sent.
	return max(mark+1, latest)
}

// medianClock bounds the lower median of n clocks at a local instant, in
// microseconds. An unknown clock counts as zero.
func medianClock(n int, at clock.Instant, evidence func(int) *Evidence) (earliest, latest int64) {
	lows, highs := make([]int64, 0, 8), make([]int64, 0, 8)
	for i := range n {
		var low, high int64
		if e := evidence(i); e != nil {
			reading := e.Clock.At(at)
			low, high = reading.UnixMicro(), reading.Add(e.Clock.Error()).UnixMicro()
		}
		lows, highs = append(lows, low), append(highs, high)
	}
	return lowerMedian(lows), lowerMedian(highs)
}

func lowerMedian(times []int64) int64 {
	slices.Sort(times)
	return times[(len(times)-1)/2]
}

// Lease returns the longest lease, up to want, that may be asked for now. One
// above the floor waits until every voter has recorded it, since a rival must
// hear of it from whichever majority it reaches.
func (r Rules) Lease(voters []Voter, want time.Duration, now clock.Instant) time.Duration {
	if want <= r.Floor {
		return want
	}
	for _, voter := range voters {
		// A restart may have erased the announcement since. With evidence this
		// fresh, the lease still ends before a second lost voter is trusted again.
		if e := voter.Evidence(); e == nil || !e.Recorded || now.Until(e.At.Add(r.Floor)) <= 0 {
			return r.Floor
		}
	}
	return want
}
