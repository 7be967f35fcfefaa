package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/redlock/redlock/cluster"
	"github.com/redlock/redlock/internal/store"
	"github.com/redlock/redlock/quorum"
)

// proxy is what a lane must do more for a server that has many records.
type proxy struct {
	vetted    bool  // a probe has made the locker's claim, and met no redirect
	unwritten []int // slots whose records are still to be written
	began     time.Time
	restored  time.Time
	shards    map[string]shard // where the keys of its probes last led
}

// unvetted reports whether a probe must go ahead of any request.
func (s *server) unvetted() bool { return s.behindSlotProxy() && s.Claiming.Load() && !s.proxy.vetted } // defence: vetting

// noteProxyRecord has every slot's record written if a new one has to wait, so that
// they all wait together.
func (s *server) noteProxyRecord(e *quorum.Evidence) {
	waits := e.SinceBorn == 0 && e.Recorded && (e.SinceBlank == 0 && e.ColdStart > localColdStart || e.SinceForgot < s.Rules.Floor)
	if waits && s.codec.Span == store.OneSlot && !s.codec.Spread && len(s.proxy.unwritten) == 0 && time.Since(s.proxy.began) > s.Rules.Floor { // defence: wait-together
		s.proxy.began = time.Now()
		for slot := range cluster.Slots {
			s.proxy.unwritten = append(s.proxy.unwritten, slot)
		}
	}
}

// putOffSettling leaves to idle moments the slots that would each cost a call of their own.
func (s *server) putOffSettling(jobs []job) []job {
	return slices.DeleteFunc(jobs, func(j job) bool {
		settles := j.call == nil && !j.putOff
		if settles && !slices.Contains(s.proxy.unwritten, j.slot) {
			s.proxy.unwritten = append(s.proxy.unwritten, j.slot)
		}
		return settles
	})
}

// recordsAtOnce is few, since a lock that is asked for meanwhile waits for them.
const recordsAtOnce = 16

func (s *server) writeRecords() {
	var jobs []job
	left := s.proxy.unwritten
	for ; len(left) > 0 && len(jobs) < recordsAtOnce; left = left[:len(left)-1] {
		if slot := left[len(left)-1]; s.cluster == nil || s.cluster.view.Load().server(slot) == s {
			jobs = append(jobs, job{slot: slot, putOff: true})
		}
	}
	if s.proxy.unwritten = left; len(jobs) > 0 {
		_ = s.send(jobs) // at worst, a slot's first use does it
	}
}

// maxCalls is how many calls must fit in one timeout.
const maxCalls = 256

// runApart runs jobs that may each need a call, in batches that are short enough for the timeout.
// A pool makes a round trip for each call, so there each has the timeout to itself.
func (s *server) runApart(jobs []job) (failure error) {
	size := maxCalls
	if s.link.line == nil {
		size = 1
	}
	for batch := range slices.Chunk(jobs, size) {
		if failure == nil || !s.link.down.Load() {
			failure = cmp.Or(s.runBatch(batch), failure)
			continue
		}
		for _, j := range batch {
			s.fail(j, failure)
		}
	}
	return failure
}

// whole reports whether one record speaks for all the server's names.
func (s *server) whole() bool { return s.codec.Span == store.Many }

func (s *server) behindSlotProxy() bool { return s.codec.Span == store.OneSlot && s.cluster == nil }

// callSlot returns the slot that a job's call must keep to, if any.
func (s *server) callSlot(j job) int {
	switch {
	case s.codec.Span != store.OneSlot:
		return store.NoSlot
	case j.slot != store.NoSlot:
		return j.slot
	case s.cluster != nil:
		return cluster.Slot(s.cluster.record(s))
	default:
		return s.codec.Slot(j.call.Name)
	}
}

// A shard is the part of a server that one record speaks for.
type shard struct {
	slot int
	// Nothing says which shard a proxy will choose, so one is known only by its report.
	run  string
	born int64
}

func (s *server) shardOf(slot int, report *quorum.Report) shard {
	switch {
	case s.codec.Span != store.OneLock:
		return shard{slot: slot}
	case report.Run == "":
		return shard{born: report.Born.UnixMicro()}
	default:
		return shard{run: report.Run}
	}
}

// restoreIsDue paces the rewriting of long holds. A probe sees the loss of only its own shard.
func (s *server) restoreIsDue() (due bool) {
	if due = !s.whole() && time.Since(s.proxy.restored) > s.Rules.Floor/3; due {
		s.proxy.restored = time.Now()
	}
	return due
}
