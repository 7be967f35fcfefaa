package fleet

import (
	"sync/atomic"
	"time"

	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/internal/store"
	"github.com/redlock/redlock/quorum"
)

// A job is a call on its way through a lane.
type job struct {
	call *round.Call // nil to settle a slot
	slot int

	alone  bool // in a script call of its own, with its key declared
	asking bool
	putOff bool // it has waited for an idle moment
	hops   uint8
	copies *atomic.Int32 // of a repeated bid, those that have not been refused
	failed time.Time     // when an owed release first failed
}

func (j job) is(verb quorum.Verb) bool { return j.call != nil && j.call.Verb == verb }

func (j job) Due() time.Duration {
	if j.call == nil {
		return 0
	}
	return j.call.Due
}

// Urgent jobs keep or free a lock, and go ahead of the rest.
func (j job) Urgent() bool { return j.call != nil && !j.is(quorum.Acquire) && !j.is(quorum.Page) }

// changesLongHold tells the jobs that a voter must not miss.
func (j job) changesLongHold() bool {
	return j.is(quorum.Keep) || j.is(quorum.Extend) && j.call.TTL > 0 || j.is(quorum.Acquire) && j.call.From != "" && !j.call.Reserving
}

func (j job) outlastsClose() bool {
	return j.is(quorum.Release) || j.changesLongHold() && !j.is(quorum.Acquire)
}

// work is about how many bids take the server as long.
func (j job) work() int {
	switch {
	case j.is(quorum.Page), j.is(quorum.Inspect), j.call != nil && (j.call.Listed || j.call.From != ""), j.is(quorum.Keep):
		return 4
	default:
		return 1
	}
}

func (j job) answer(v quorum.Vote) {
	if j.call != nil {
		j.call.Answer(v)
	}
}

func (j job) Withdrawn() bool { return j.call != nil && j.call.Withdrawn() }

func (j job) op() store.Op {
	if j.call == nil {
		return store.Op{Slot: j.slot}
	}
	return store.Op{Request: j.call.Request, Slot: j.slot, Late: !j.failed.IsZero()}
}
