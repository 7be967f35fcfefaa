package quorum

import (
	"errors"
	"fmt"
	"time"
)

// A Verb is what a request asks of a voter. All are idempotent.
type Verb uint8

// The verbs.
const (
	Acquire Verb = iota // take the name, if it is free and no waiter is ahead
	Raise               // record a higher token, if still the owner
	Renew               // lengthen the lease, if still the owner
	Fill                // as Renew, but take the name back if it is free
	Keep                // as Fill, and list it as a long hold
	Release             // give the name up, if still the owner
	Inspect             // say who holds the name and who waits
	Force               // leave a tombstone for whoever holds the name
	Page                // list some long holds, from the cursor in Owner
	Extend              // set how long a parked lock lasts, or with no TTL only look at it
	Probe               // only bring evidence
)

// A Shape says who can hold a name together. The zero Shape is exclusive.
type Shape struct {
	Shared  bool
	Permits int // if positive, the name is this many numbered locks
	Seat    int // which of those, from 0
}

// A Request is what a round asks of every voter.
type Request struct {
	Verb Verb
	// Reserving makes an Acquire with a From only keep other resumers away, for its TTL.
	Reserving bool
	// Woken marks the bid of a waiter that was told it is next, which is worth repeating.
	Woken bool
	// Ended makes a Keep or a Release end the owner's long hold, which was to last for TTL.
	Ended bool
	// Listed makes a Renew or a Fill list the lease as a long hold, and a Release shorten that to TTL.
	Listed bool

	Name string
	// Owner is fresh for every attempt: a late release of the last one must not
	// delete this grant.
	Owner string
	Shape Shape
	// TTL is the lease. In a Release it is how long the name stays taken.
	TTL   time.Duration
	Token int64
	// Ticket orders the waiters, the same way on every voter.
	Ticket string
	// PlaceTTL is how long the ticket stays queued if the owner is left without
	// the name. Zero takes it out of the queue.
	PlaceTTL time.Duration
	// From makes a hand-over of a request. A Keep parks the lock of that owner. An Acquire is granted
	// only in place of the parked lock with that secret, and a Release gives the place back to it.
	// An Extend is about that parked lock.
	From string
	// Due orders renewals in a queue, earliest first. It is on this process's monotonic clock.
	Due time.Duration
}

// An Answer is the kind of a vote.
type Answer uint8

// The answers.
const (
	Silent  Answer = iota // no answer yet
	Granted               // done as asked
	Refused               // another owner or a waiter is in the way
	Missing               // the voter does not have this owner's lock
	Revoked               // the lock was released by force
	Failed                // no usable answer: see Vote.Err
)

// Errors that a voter wraps to say that trying again is useless.
var (
	// ErrRejected means that this voter will keep failing the request, as it
	// does with a wrong password.
	ErrRejected = errors.New("rejected")
	// ErrMisused is an ErrRejected that is about the name, not the server: its
	// key holds data, or callers disagree on its shape.
	ErrMisused = fmt.Errorf("%w", ErrRejected)
	// ErrMisconfigured means that the voter set is unsafe, whatever the other
	// voters say.
	ErrMisconfigured = errors.New("misconfigured")
)

// A Vote is one voter's answer.
type Vote struct {
	Answer Answer
	Server string
	Err    error

	// Evidence was read together with the answer. Releases carry none.
	Evidence *Evidence
	// Settled is how long the voter has been on its server.
	Settled time.Duration
	// Strayed, if positive, is how long ago it may have left a key behind on another.
	Strayed time.Duration
	// Mark is the highest token that the voter knew before a grant. It may be
	// left out if it is below the proposal.
	Mark int64

	// Blocker is the owner in the way of a refusal, or Crowd.
	Blocker string
	// Expires is when the blocker goes unless it renews.
	Expires time.Duration
	// FreeSeat is 1 more than a seat that was free when the one asked for was not.
	FreeSeat int
	// Listening is whether a release on this voter will wake the waiter.
	Listening bool

	// View answers Inspect, Force, Page, Extend and a reservation.
	View *View
}

// Firm reports whether the vote is a grant, from a server that no other may have replaced.
func (v *Vote) Firm() bool {
	return v.Answer == Granted && (v.Evidence == nil || v.Evidence.Doubt == 0) // defence: firm
}

// NoMark is the Mark of a voter that may have evicted it. Only the clocks then order the token.
const NoMark = -1

// Crowd is the Blocker when waiters, readers or a full set of permits are in
// the way rather than one owner.
const Crowd = "*"

// A View is one voter's copy of a name.
type View struct {
	Shape   Shape
	Holders []Holder
	Waiters []string // tickets, first in line first

	LongHolds []LongHold
	Cursor    string // of the next page, or "0"
}

// A Holder is an owner as a voter stores it.
type Holder struct {
	Value   string
	Expires time.Duration
	Revoked bool
}
