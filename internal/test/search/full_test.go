package search

import (
	"slices"
	"time"

	"github.com/redlock/redlock/quorum"
)

// sinceFull is how long before a renewal's votes the last full round is said to have been
// sent. Only the order of that and a loss matters, so they are as close as can be.
const sinceFull = time.Microsecond

// date notes that a voter's past begins now.
func (w *world) date(s *state, voter int) {
	for n := 0; w.fullRounds && n < len(s.clients); n++ {
		s.voters[voter].began[n] = beforeRound
		if c := &s.clients[n]; c.awaits(bidding) || c.awaits(renewing) {
			s.voters[voter].began[n] = inRound
		}
	}
}

// keepRoundOpen has a client hold, while the round that it won gathers the other grants.
func (s *state) keepRoundOpen(n name) {
	c := &s.clients[n]
	c.phase, c.won, c.roundAge = holding, c.phase, 0
	for i := range s.voters {
		g := &s.voters[i].grants[n]
		*g = grant{given: g.given}
	}
}

// fullRound has a client learn that its round was full.
func (j judge) fullRound(s *state, n name, visit visit) {
	c := &s.clients[n]
	if c.won == bidding && j.verdict(s, n, quorum.Acquire).full || c.awaits(renewing) && j.verdict(s, n, quorum.Renew).full {
		next := *s
		next.clients[n].full = true
		for i := range next.voters {
			if began := &next.voters[i].began[n]; *began == beforeRound {
				*began = beforeFull
			}
		}
		next.endRound(n, holding)
		visit(move{text: "takes its round for full", client: n}, next)
	}
}

// isFull gives the votes to a real Lease, as internal/engine does.
func (w *world) isFull(verb quorum.Verb, tally quorum.Tally) bool {
	if w.doctor.fullness != nil {
		tally.Votes = slices.Clone(tally.Votes)
		w.doctor.fullness(verb, tally)
	}
	l := leaseOf(0)
	if verb == quorum.Renew {
		l.Renewed(start, l.Plan(start, lease, 0), tally.Decide(verb), tally, 0)
	} else if tally.Unanimous() {
		l.WonByAll()
	}
	return fullOf(l) != nil
}

// lastFull returns the full round that a renewal's tally is given.
func lastFull() *quorum.Write {
	l := leaseOf(0)
	l.Won(l.Plan(start.Add(-sinceFull), lease, 0), quorum.Tally{})
	l.WonByAll()
	return fullOf(l)
}

func fullOf(l quorum.Lease) *quorum.Write {
	l.Urge()
	return l.Tick(start, lease, false).Full
}
