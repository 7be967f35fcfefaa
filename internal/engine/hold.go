package engine

import (
	"errors"
	"sync"
	"time"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/quorum"
)

// A hold is a name that was won, from then until its release. It gives its lease the
// events and the time, and does what that says. Each entry into it is an [Entry].
type hold struct {
	locker  *Locker
	voters  []round.Voter
	request quorum.Request
	first   *Entry
	done    func(error) // of Hooks.Hold
	timer   *time.Timer
	rounds  rounds

	mu        sync.Mutex
	lease     quorum.Lease
	cause     error // why the hold ended, once it has
	followers map[*Entry]struct{}
}

// rounds are those of one hold that may still write.
type rounds struct {
	// The mutex keeps a renewal from following the release into the lanes. It is taken
	// before any round's, and hold.mu after.
	sync.Mutex
	acquisition *round.Round
	unanimous   bool // it was not won until every voter had granted, so the next may need the last one too
	renewals    []*round.Round
	listed      bool           // one of those was of a lease above the floor
	keeping     []*round.Round // of HoldAtLeast
	asked       time.Duration  // the longest TTL of those
	release     *round.Round
}

// errUnlocked is the cause of a hold that ended as it should.
var errUnlocked = errors.New("unlocked")

// crowd is how many holds it takes for their renewals to be spread out.
const crowd = 1024

// begin starts the timer that renews the hold, or ends it in time.
func (h *hold) begin(first *Entry) {
	if l := h.locker; l.holds.stakes.Load() > crowd && h.request.TTL <= l.config.Rules.Floor {
		h.lease.Hasten(time.Duration(l.random(int64(h.request.TTL/6) + 1)))
	}
	h.mu.Lock()
	wait, _ := h.lease.Next(h.locker.config.Now())
	h.first, h.timer = first, time.AfterFunc(wait, h.tick)
	h.mu.Unlock()
	h.locker.holds.add(h)
}

// feed gives the lease an event, and sets the timer for what follows.
func (h *hold) feed(event func(now clock.Instant)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.locker.config.Now()
	event(now)
	if wait, ok := h.lease.Next(now); ok {
		h.timer.Reset(wait)
	}
}

// tick does whatever is due. It never waits for I/O.
func (h *hold) tick() {
	h.live() // defence: timer-ends
	h.rounds.Lock()
	var step quorum.Step
	wonByAll := h.rounds.acquisition.Unanimous()
	stalled := len(h.rounds.renewals) > 0 && h.rounds.renewals[len(h.rounds.renewals)-1].Stalled()
	h.feed(func(now clock.Instant) {
		if wonByAll {
			h.lease.WonByAll()
		}
		step = h.lease.Tick(now, h.locker.allowed(h.voters, h.lease.Length, now), stalled)
	})
	if step.Abandon {
		abandon(h.rounds.renewals)
	}
	if step.Renew.TTL > 0 {
		h.renew(step)
	}
	h.rounds.Unlock()

	switch {
	case step.Release:
		h.release()
	case step.Expired:
		h.locker.holds.remove(h)
	}
}

func (h *hold) renew(step quorum.Step) {
	r, rules, write := &h.rounds, h.locker.config.Rules, step.Renew
	if step.Abandon {
		r.renewals = nil
	}
	request := h.ask(quorum.Renew, write.TTL)
	request.Listed = write.TTL > rules.Floor // defence: list-lease
	request.Due, r.listed = step.Due, r.listed || request.Listed
	renewed := func(outcome quorum.Outcome, tally quorum.Tally) {
		retry := h.locker.jitter(min(write.Allowed, rules.Floor) / 20)
		h.feed(func(now clock.Instant) { h.lease.Renewed(now, write, outcome, tally, retry) })
	}
	r.renewals = append(r.renewals, round.Watch(quorum.Tally{Rules: rules, Full: step.Full}, h.voters, request, renewed))
}

func abandon(rounds []*round.Round) {
	for _, r := range rounds {
		r.Abandon()
	}
}

func (h *hold) ask(verb quorum.Verb, ttl time.Duration) quorum.Request {
	return quorum.Request{Verb: verb, Name: h.request.Name, Owner: h.request.Owner, Shape: h.request.Shape, TTL: ttl}
}

// live reports whether the hold goes on. If its time is up, it ends it first,
// since the timer may be late.
func (h *hold) live() bool {
	h.mu.Lock()
	if h.cause != nil {
		h.mu.Unlock()
		return false
	}
	why := h.lease.Overdue(h.locker.config.Now())
	h.mu.Unlock()
	if why != nil && h.end(h.lost(why)) && !errors.Is(why, quorum.ErrLimit) {
		h.locker.warn("redlock: lock lost", h.request.Name, why.Error())
	}
	return why == nil
}

func (h *hold) lost(why error) error { return h.locker.About(ErrLost, h.request.Name, why) }

// end stops renewal and ends the contexts that depend on the hold. Only the first call counts.
func (h *hold) end(cause error) bool {
	h.mu.Lock()
	if h.cause != nil {
		h.mu.Unlock()
		return false
	}
	h.lease.End()
	followers := h.followers
	h.cause, h.followers = cause, nil
	h.mu.Unlock()

	if errors.Is(cause, errUnlocked) {
		return true // the release may yet find it lost
	}
	h.first.lose(cause)
	for follower := range followers {
		follower.lose(cause)
	}
	if h.done != nil {
		h.done(cause)
	}
	return true
}

// ended returns why the hold ended, or nil.
func (h *hold) ended() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cause
}

// lapsed returns an ErrLost if another may hold the name by now. The grace
// still counts as held.
func (h *hold) lapsed() error {
	if h.live() {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.lease.Lapsed(h.locker.config.Now()):
		return nil
	case errors.Is(h.cause, ErrLost):
		return h.cause
	default:
		return h.lost(h.cause)
	}
}
