package quorum

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/redlock/redlock/clock"
)

// A Lease is the life of one bid for a name: won, renewed, ended and released. Each
// method takes an event and its time. The caller owns the clock, the timer and the rounds.
type Lease struct {
	Length, Grace time.Duration // as the user set them
	Floor         time.Duration // of the [Rules]
	Sudden        bool          // its Locker has not told other clients to expect leases above the floor

	phase     phase
	valid     clock.Instant // nobody else can hold the name before this
	ends      clock.Instant // a grace before valid
	limit     clock.Instant // set by Limit
	kept      clock.Instant // set by Keep
	listed    clock.Instant // when every voter first had it as a long hold
	bid       Write
	full      *Write // see [Tally.Full]
	renewAt   clock.Instant
	undecided bool  // the last renewal has no outcome yet
	urged     bool  // a voter has forgotten since the last renewal
	putOff    bool  // an urge waits for the outcome of a stalled renewal
	gone      bool  // the voters have said that the lock is lost
	failure   error // of the last renewal
}

type phase uint8

const (
	live phase = iota
	ended
	done
)

// A Write is a round that sets the key's TTL.
type Write struct {
	Sent    clock.Instant // before any request that counts for it left this process
	TTL     time.Duration
	Allowed time.Duration // see [Rules.Allowed]
}

// A Step is what a tick calls for.
type Step struct {
	Abandon bool          // the earlier renewals are of no more use
	Renew   Write         // to be sent, if it has a TTL; as a long hold, if that is above the floor
	Full    *Write        // for its [Tally]
	Due     time.Duration // for its [Request]
	Release bool          // the holder's time to stop is over, and it was not to have longer
	Expired bool          // its time to stop is over, and the keys go by themselves
}

// ErrLimit is why a lease ends at its limit.
var ErrLimit = errors.New("HoldAtMost has passed")

func isSet(i clock.Instant) bool { return i.Wall != 0 }

// Allowed returns the longest TTL, up to want, that may be written now. One above the
// floor waits until every voter has recorded it, since a rival of format 1 must hear
// of it from whichever majority it reaches.
func (r Rules) Allowed(voters []*Evidence, want time.Duration, now clock.Instant) time.Duration {
	for _, e := range voters {
		// A restart may have erased the announcement since. With evidence this fresh, the
		// lease still ends before a second voter that forgets is trusted again.
		if want > r.Floor && (e == nil || !e.Recorded || now.Until(e.At.Add(r.Floor)) <= 0) { // defence: announced
			return r.Floor
		}
	}
	return want
}

// Plan returns a write that needs no renewal to keep the lease for d, if it is allowed
// to last that long. With a d of 0 it lasts as long as it may.
func (l *Lease) Plan(now clock.Instant, allowed, d time.Duration) Write {
	w := Write{Sent: now, TTL: allowed, Allowed: allowed}
	if d > 0 {
		w.TTL = min(allowed, clock.Lasting(d+l.grace(w)+allowed/20)) // with slack for the round
	}
	return w
}

// grace shrinks with the lease, while a long one is not allowed.
func (l *Lease) grace(w Write) time.Duration {
	return time.Duration(float64(l.Grace) * (float64(w.Allowed) / float64(l.Length))) // defence: grace
}

// Won takes the write of a bid that was won. Like any write that is not listed, it counts
// for no longer than the floor, which is all that a quarantine covers.
func (l *Lease) Won(w Write, tally Tally) {
	l.bid = w
	l.rely(w.within(l.Floor), tally) // defence: bid-floor
	if w.TTL > l.Floor {
		l.renewAt = w.Sent.Add(l.Floor / 20) // most holds are over by then, and are never listed
	}
}

// WonByAll says that every voter has granted the bid by now.
func (l *Lease) WonByAll() { l.noteFull(l.bid) }

func (w Write) within(floor time.Duration) Write {
	return Write{Sent: w.Sent, TTL: min(w.TTL, floor), Allowed: min(w.Allowed, floor)}
}

// rely counts validity from before the write was sent.
func (l *Lease) rely(w Write, tally Tally) {
	valid := w.Sent.Add(clock.Validity(w.TTL, tally.Rate())) // defence: from-request
	if ends := valid.Add(-l.grace(w)); ends.Mono.After(l.ends.Mono) {
		l.valid, l.ends = valid, ends
	}
	l.renewAt, l.failure = w.Sent.Add(w.TTL/3), nil
}

func (l *Lease) noteFull(w Write) {
	if w.TTL >= l.Floor && (l.full == nil || w.Sent.Mono.After(l.full.Sent.Mono)) {
		l.full = new(w.within(l.Floor))
	}
}

// Renewed takes each outcome of a renewal, and a won one again once every voter has
// granted it. One that fell short is tried again after retry.
func (l *Lease) Renewed(now clock.Instant, w Write, outcome Outcome, tally Tally, retry time.Duration) {
	if l.phase != live || l.Overdue(now) != nil { // a lock whose time has passed is never revived
		return
	}
	l.undecided, l.urged, l.putOff = false, l.urged || l.putOff, false // defence: put-off
	if outcome != Won {
		l.failure, l.gone, l.renewAt = tally.Err(), outcome == Gone, now.Add(retry)
		return
	}
	if w.TTL <= l.Floor {
		w.Sent = tally.departure(w.Sent) // defence: departure
	}
	full := tally.Unanimous()
	if full { // defence: full-round
		l.noteFull(w)
	}
	if full && w.TTL > l.Floor && !isSet(l.listed) {
		l.listed = now
	}
	switch {
	case w.TTL <= l.Floor || !full: // defence: listed-by-all
		l.rely(w.within(l.Floor), tally)
	case !tally.remembered(l.listed, w.Sent, l.Sudden): // defence: remembered
		l.rely(w.within(l.Floor), tally)
		l.renewAt = now.Add(2 * tally.Rules.Recall())
	default:
		l.rely(w, tally)
	}
}

// departure returns when the first of a round's granted requests left this process. It might as well
// have been asked for only then. Counting its time in a queue would make the next renewal due
// as much sooner, and a backlog would feed itself.
func (t Tally) departure(asked clock.Instant) (first clock.Instant) {
	for i := range t.Votes {
		switch v := &t.Votes[i]; {
		case v.Answer != Granted:
		case v.Evidence == nil || !v.Evidence.At.Mono.After(asked.Mono):
			return asked
		case !isSet(first) || v.Evidence.At.Mono.Before(first.Mono): // defence: first-departure
			first = v.Evidence.At
		}
	}
	return cmp.Or(first, asked)
}

// Overdue returns why the holder must stop now, or nil if it may go on.
func (l *Lease) Overdue(now clock.Instant) error {
	switch {
	case l.gone:
		return l.failure
	case isSet(l.limit) && now.Until(l.limit) <= 0:
		return ErrLimit
	case now.Until(l.ends) > 0: // defence: runs-out
		return nil
	case l.failure != nil:
		return fmt.Errorf("it could not be renewed in time: %w", l.failure)
	default:
		return errors.New("it was not renewed in time: the voters were silent, or this process was paused")
	}
}

// Tick returns what is due, once the caller has acted on Overdue. A renewal is stalled while
// most voters have yet to answer it, so that another would only wait behind it.
func (l *Lease) Tick(now clock.Instant, allowed time.Duration, stalled bool) (step Step) {
	switch {
	case l.phase == ended:
		over := now.Until(l.expiry()) <= 0
		if over {
			l.phase = done
		}
		return Step{Abandon: true, Release: over && isSet(l.limit), Expired: over && !isSet(l.limit)}
	case l.phase == done, !l.urged && (!l.needsRenewal() || now.Until(l.renewAt) > 0):
		return step
	case stalled && l.undecided: // defence: one-renewal
		l.putOff = l.putOff || l.urged
	default:
		step = l.renewal(now, allowed)
	}
	l.undecided, l.urged, l.renewAt = true, false, now.Add(min(allowed, l.Floor)/5)
	return step
}

func (l *Lease) renewal(now clock.Instant, allowed time.Duration) Step {
	var needed time.Duration
	if isSet(l.limit) {
		needed = max(now.Until(l.limit), 1)
	}
	// A long lease must not wait for ever behind short ones, since it may have a voter to refill.
	wait := min(now.Until(l.ends), l.Floor)
	// If a silent voter holds the last round up, this one follows and both may win. It goes to the
	// back, or a backlogged voter would get both at once.
	if l.undecided { // defence: follows-behind
		wait = l.Floor
	}
	due := now.Wall - now.Offset().Min + wait // defence: due
	return Step{Abandon: !l.undecided, Renew: l.Plan(now, allowed, needed), Full: l.full, Due: due}
}

// Next returns the time until the next tick, if there is to be one.
func (l *Lease) Next(now clock.Instant) (wait time.Duration, ok bool) {
	switch {
	case l.phase != live:
		return now.Until(l.expiry()), l.phase == ended
	case l.gone, l.urged:
		return time.Microsecond, true
	case l.needsRenewal():
		return min(now.Until(l.Deadline()), now.Until(l.renewAt)), true
	default:
		return now.Until(l.Deadline()), true
	}
}

func (l *Lease) needsRenewal() bool {
	return !isSet(l.limit) || l.failure != nil || l.valid.Mono.Before(l.limit.Mono.Add(l.Grace))
}

// Deadline returns when the holder must stop, unless a renewal comes first.
func (l *Lease) Deadline() clock.Instant { return earlier(l.ends, l.limit, 0) }

// expiry returns when the name may go to another.
func (l *Lease) expiry() clock.Instant { return earlier(l.valid, l.limit, l.Grace) }

func earlier(i, limit clock.Instant, beyond time.Duration) clock.Instant {
	if isSet(limit) && limit.Add(beyond).Mono.Before(i.Mono) {
		return limit.Add(beyond)
	}
	return i
}

// Lapsed reports whether another may hold the name by now.
func (l *Lease) Lapsed(now clock.Instant) bool { return l.gone || now.Until(l.expiry()) <= 0 }

// Hasten brings the next renewal forward, so that locks won together are not renewed together.
func (l *Lease) Hasten(by time.Duration) { l.renewAt = l.renewAt.Add(-by) }

// Urge says that a voter has forgotten, so that the holder refills it or hears of the loss.
func (l *Lease) Urge() { l.urged = true }

// Lose says that the lock is gone.
func (l *Lease) Lose(why error) { l.gone, l.failure = true, why }

// Limit ends the lease then, at the latest.
func (l *Lease) Limit(then clock.Instant) { l.limit = then }

// Keep has the release leave the name taken until then, and reports whether that is longer than before.
func (l *Lease) Keep(then clock.Instant) (longer bool) {
	if longer = !isSet(l.kept) || then.Mono.After(l.kept.Mono); longer {
		l.kept = then
	}
	return longer
}

// End says that the holder was told to stop. Its keys stay, and protect it while it does.
func (l *Lease) End() { l.phase = max(l.phase, ended) }

// Kept returns how much longer the name must stay taken.
func (l *Lease) Kept(now clock.Instant) time.Duration {
	if !isSet(l.kept) {
		return 0
	}
	return max(l.kept.Mono.Sub(now.Mono), 0)
}

// Park says that a parked lock has taken over the keys, and that duty with them.
func (l *Lease) Park() { l.kept = clock.Instant{} }

// Release says that the holder has stopped, and returns the TTL that its keys are left with.
func (l *Lease) Release(now clock.Instant) (ttl time.Duration, kept bool) {
	l.phase = done
	return clock.Lasting(l.Kept(now)), isSet(l.kept)
}
