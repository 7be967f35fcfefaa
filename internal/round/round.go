// Package round puts one request to the voters, and collects their votes until the
// tally decides.
package round

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redlock/redlock/quorum"
)

// A Call is a round's request to one voter.
type Call struct {
	*quorum.Request
	// Owed marks a release that is worth sending again if it fails, because the
	// voter may have the key.
	Owed bool

	round    *Round
	voter    int
	state    atomic.Uint32
	answered bool // guarded by round.mu
	spare    bool // it is only to make up a majority, and is withdrawn once there is one
}

const (
	callSent = 1 << iota
	callWithdrawn
	callRefused
)

// Send reports whether the call is still wanted. A voter calls it each time it
// is about to send, and drops the call on false.
func (c *Call) Send() bool {
	return c.state.CompareAndSwap(0, callSent) || !c.Withdrawn()
}

// Withdrawn reports whether the call is no longer wanted.
func (c *Call) Withdrawn() bool { return c.state.Load()&callWithdrawn != 0 }

// Answer gives the round the voter's vote. Only the first answer counts.
func (c *Call) Answer(v quorum.Vote) { c.round.record(c, &v) }

var errNeverAsked = errors.New("not asked, since it cannot have the lock")

// A Round is one request, put to every voter at once.
type Round struct {
	request quorum.Request
	voters  []Voter
	report  func(quorum.Outcome, quorum.Tally)
	changed chan struct{}

	mu        sync.Mutex
	tally     quorum.Tally
	calls     []Call
	fills     []*Call
	outcome   quorum.Outcome
	abandoned bool
	awaited   int // calls that were made and have no answer yet
	granted   int // those that were answered with a firm grant, however late
}

// Start begins a round whose outcome is fetched with Wait.
func Start(rules quorum.Rules, voters []Voter, request quorum.Request) *Round {
	return start(quorum.Tally{Rules: rules}, voters, request, nil, func(*Call) bool { return true })
}

// Watch begins a round on an empty tally. It reports each change of its outcome, and a win again
// once it is unanimous, from a voter's goroutine or this one. The report must not block, call
// the round, or keep the tally.
func Watch(tally quorum.Tally, voters []Voter, request quorum.Request, report func(quorum.Outcome, quorum.Tally)) *Round {
	return start(tally, voters, request, report, func(*Call) bool { return true })
}

func start(tally quorum.Tally, voters []Voter, request quorum.Request, report func(quorum.Outcome, quorum.Tally), needed func(*Call) bool) *Round {
	tally.Votes = make([]quorum.Vote, len(voters))
	round := &Round{
		request: request, voters: voters, report: report, changed: make(chan struct{}, 1), tally: tally,
		calls: make([]Call, len(voters)),
	}
	round.mu.Lock()
	defer round.mu.Unlock()
	for i := range round.calls {
		call := &round.calls[i]
		call.Request, call.round, call.voter = &round.request, round, i
		if needed(call) {
			round.ask(call)
		} else {
			round.tally.Votes[i] = quorum.Vote{Answer: quorum.Failed, Server: voters[i].Server(), Err: errNeverAsked}
		}
	}
	round.decide()
	return round
}

func (r *Round) ask(c *Call) {
	voter := r.voters[c.voter]
	r.tally.Votes[c.voter] = quorum.Vote{Server: voter.Server()}
	if err := voter.Ask(c); err != nil {
		r.tally.Votes[c.voter] = quorum.Vote{Answer: quorum.Failed, Server: voter.Server(), Err: err}
		c.answered = true
	} else {
		r.awaited++
	}
}

func (r *Round) record(c *Call, v *quorum.Vote) {
	if v.Answer == quorum.Refused {
		c.state.Or(callRefused)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.answered {
		return
	}
	c.answered = true
	if r.awaited--; v.Firm() {
		r.granted++
	}
	if r.final() {
		r.signal()
		return
	}
	r.tally.Votes[c.voter] = *v
	if r.refills() && !r.abandoned && r.tally.MayFill() { // defence: refill
		r.refill()
	}
	r.decide()
}

// final is whether the votes will change no more. A renewal stays open after it
// is won, to fill a slow voter or to meet its tombstone.
func (r *Round) final() bool { return r.outcome != quorum.Pending && !r.refills() } // defence: late-tombstone

// refills is whether the round needs the holder's key on a voter, and so may have to put it there.
func (r *Round) refills() bool {
	return r.request.Verb == quorum.Renew || r.request.Verb == quorum.Keep && r.request.From != ""
}

func (r *Round) refill() {
	for i := range r.calls {
		if r.tally.Votes[i].Answer == quorum.Missing {
			fill := r.request
			if fill.From = ""; fill.Verb == quorum.Renew {
				fill.Verb = quorum.Fill
			}
			r.fills = append(r.fills, &Call{Request: &fill, round: r, voter: i})
			r.ask(r.fills[len(r.fills)-1])
		}
	}
}

func (r *Round) decide() {
	outcome := r.tally.Decide(r.request.Verb)
	if r.outcome == quorum.Won && r.granted == len(r.voters) && r.report != nil {
		r.report(outcome, r.tally)
	}
	if r.outcome != quorum.Pending && outcome != quorum.Gone || outcome == r.outcome && !r.mayGiveUp() {
		return
	}
	if outcome != r.outcome && r.report != nil {
		r.report(outcome, r.tally)
	}
	r.outcome = outcome
	for i := range r.calls {
		if c := &r.calls[i]; c.spare && outcome != quorum.Pending && !c.answered && c.state.CompareAndSwap(0, callWithdrawn) {
			c.answered = true
			r.awaited--
		}
	}
	r.signal()
}

func (r *Round) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// mayGiveUp is whether the voters that are still silent, and may be dead, are
// worth only a short wait: on a split vote, and in a survey.
func (r *Round) mayGiveUp() bool {
	verb := r.request.Verb
	return r.tally.Answered() >= r.tally.Majority() &&
		(verb == quorum.Inspect || verb == quorum.Force || verb == quorum.Probe || verb == quorum.Acquire && r.tally.Count(quorum.Refused) > 0)
}

// Limits end a wait for a round that is still pending.
type Limits struct {
	Stop    <-chan struct{}
	Timeout time.Duration // none if zero
	// Patience is how long the stragglers of a split vote or a survey get, beyond
	// as long again as the majority took.
	Patience time.Duration
}

// Wait returns the outcome and the votes so far. The outcome is Pending if ctx
// or a limit ended the wait.
func (r *Round) Wait(ctx context.Context, limits Limits) (quorum.Outcome, quorum.Tally) {
	began := time.Now()
	var timeout, impatience <-chan time.Time
	if limits.Timeout != 0 {
		timeout = time.After(limits.Timeout)
	}
	for over := false; ; {
		select {
		case <-r.changed:
		case <-timeout:
			over = true
		case <-impatience:
			over = true
		case <-ctx.Done():
			over = true
		case <-limits.Stop:
			over = true
		}
		r.mu.Lock()
		if outcome := r.outcome; over || outcome != quorum.Pending {
			tally := r.tally
			if !r.final() {
				tally.Votes = slices.Clone(tally.Votes)
			}
			r.mu.Unlock()
			return outcome, tally
		}
		r.mu.Unlock()
		impatience = time.After(limits.Patience + time.Since(began))
	}
}

// Drain waits for the voters that the outcome did not wait for, until ctx ends or
// stop is closed.
func (r *Round) Drain(ctx context.Context, stop <-chan struct{}) {
	for !r.drained() {
		select {
		case <-r.changed:
		case <-stop:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (r *Round) drained() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.awaited == 0
}

// Unanimous reports whether every voter has granted by now.
func (r *Round) Unanimous() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.granted == len(r.voters)
}

// Stalled reports whether most voters have yet to answer.
func (r *Round) Stalled() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tally.Count(quorum.Silent) >= r.tally.Majority()
}

// Abandon withdraws the calls that have not been sent. No more are made after it.
func (r *Round) Abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.abandoned = true
	for i := range r.calls {
		r.calls[i].state.Or(callWithdrawn)
	}
	for _, fill := range r.fills {
		fill.state.Or(callWithdrawn)
	}
}

// Undo abandons an acquisition and begins its release, also on voters that
// never answered: their grant may be on its way. With everywhere set, it
// assumes that later rounds have reached every voter. report is as for Watch,
// and may be nil.
func (r *Round) Undo(release quorum.Request, everywhere bool, report func(quorum.Outcome, quorum.Tally)) *Round {
	r.Abandon()
	r.mu.Lock()
	won := r.outcome == quorum.Won // then any majority may have to confirm the release
	r.mu.Unlock()
	return start(quorum.Tally{Rules: r.tally.Rules}, r.voters, release, report, func(c *Call) bool {
		state := r.calls[c.voter].state.Load()
		sent, refused := state&callSent != 0, state&callRefused != 0
		c.Owed = everywhere || sent && !refused
		if release.PlaceTTL > 0 {
			return !refused // a refusal has kept the waiter's place already
		}
		// A ticket that is not this attempt's owner was queued by an earlier one.
		needed := c.Owed || release.Ticket != "" && (refused || release.Ticket != release.Owner)
		c.spare = won && !needed
		return c.spare || needed // defence: release-all
	})
}
