package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/internal/fleet"
	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/quorum"
)

// enrolPatience is how long the last servers get to say who else uses them.
const enrolPatience = 100 * time.Millisecond

// enrol is a contender's first step. Beyond the Locker's, it waits for first contact with
// the voters that it needs, which would otherwise use up the lease of its bid.
func (c *contender) enrol(ctx context.Context, voters int, limits round.Limits) (_ quorum.Tally, ok bool) {
	patience := 2*conn.FirstContact + c.roundTimeout() // a cluster's masters are dialled after its seed
	ctx, cancel := context.WithTimeout(ctx, min(patience, cmp.Or(limits.Timeout, patience)))
	defer cancel()
	limits = round.Limits{Stop: c.closing, Patience: enrolPatience}
	if tally, ok := c.Locker.enrol(ctx, voters, limits); !ok {
		return tally, false
	}
	for servers := c.awaited(); len(servers) > 0; servers = c.awaited() {
		if outcome, tally := c.canvass(ctx, servers, voters, limits); outcome != quorum.Won || c.isClosed() {
			return tally, false
		}
	}
	c.enrolled.Store(!slices.ContainsFunc(c.fleet.Servers(), fleet.Server.Connecting))
	return quorum.Tally{}, true
}

// awaited returns the voters' servers, if one is still connecting and the rest cannot win without it.
func (c *contender) awaited() (servers []fleet.Server) {
	all, known := c.fleet.Servers(), quorum.Tally{Rules: c.config.Rules}
	for _, voter := range c.voters {
		known.Votes = append(known.Votes, quorum.Vote{Evidence: voter.Evidence()})
		if i := slices.IndexFunc(all, func(s fleet.Server) bool { return s.Server() == voter.Server() }); i >= 0 {
			servers = append(servers, all[i])
		}
	}
	if slices.ContainsFunc(servers, fleet.Server.Connecting) && (len(c.voters) == 1 || known.NeedsEveryVoter()) {
		return servers
	}
	return nil
}

// enrol is a Locker's first step towards any lock. It reads what other clients
// claim on each server, makes its own claim if none disagrees, and reads again. Without
// it, a majority could be won before the one server that knows better had answered.
//
// Unless it succeeds, it returns the votes that show why not.
func (l *Locker) enrol(ctx context.Context, voters int, limits round.Limits) (_ quorum.Tally, ok bool) {
	if l.config.Claimed.Load() {
		return quorum.Tally{}, true
	}
	limits.Patience = enrolPatience
	servers, tally := l.servers(ctx, limits)
	if len(servers) == 0 {
		return tally, false
	}
	// A lone server checks the claim in the same step as it votes.
	for claiming := false; len(servers) > 1 && !l.config.Claimed.Load(); claiming = true { // defence: canvass
		outcome, tally := l.canvass(ctx, servers, voters, limits)
		if outcome != quorum.Won || tally.Misconfigured() || tally.Disagreement() != nil {
			return tally, false
		}
		if l.config.Claiming.Store(true); claiming {
			break
		}
	}
	l.config.Claiming.Store(true)
	l.config.Claimed.Store(true)
	return quorum.Tally{}, true
}

// canvass probes every server. It is won with a majority, once the rest have had their time.
func (l *Locker) canvass(ctx context.Context, servers []fleet.Server, voters int, limits round.Limits) (quorum.Outcome, quorum.Tally) {
	asked := make([]round.Voter, len(servers))
	for i, server := range servers {
		asked[i] = server
	}
	asking := round.Start(l.config.Rules, asked, quorum.Request{Verb: quorum.Probe})
	defer asking.Abandon()
	outcome, tally := asking.Wait(ctx, limits)
	if tally.Answered() >= tally.Majority() && ctx.Err() == nil {
		outcome = quorum.Won
	}
	return outcome, expectVoters(tally, voters)
}

// expectVoters fails the votes of servers whose prefix is in use with another number of voters.
func expectVoters(tally quorum.Tally, voters int) quorum.Tally {
	tally.Votes = slices.Clone(tally.Votes)
	for i, vote := range tally.Votes {
		if e := vote.Evidence; e != nil && e.Voters != 0 && e.Voters != voters {
			err := fmt.Errorf("%w: this prefix is in use with %d voter(s), not %d", quorum.ErrMisconfigured, e.Voters, voters)
			tally.Votes[i] = quorum.Vote{Answer: quorum.Failed, Server: vote.Server, Err: err}
		}
	}
	return tally
}
