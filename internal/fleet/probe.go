package fleet

import (
	"math"
	"sync/atomic"
	"time"
)

const (
	// probePause paces the probes of a server that fails quickly, and grows to five times that.
	probePause = 20 * time.Millisecond
	// redialEvery is how many probes may fail before every connection is dropped.
	redialEvery = 4
)

// probes says when a server is next asked for evidence alone.
type probes struct {
	at       time.Time
	lookAt   time.Time // sooner, if the locker then holds anything; zero for no such need
	prompted atomic.Bool
}

// probeSoon has the server told whatever is new, from any goroutine.
func (s *server) probeSoon() {
	s.probes.prompted.Store(true)
	s.lane.Wake()
}

func (s *server) Tend(now time.Time) (ready bool, next time.Time) {
	p := &s.probes
	s.retryOwed(now)
	s.listener.stopIfIdle(now)
	if !p.lookAt.IsZero() && !now.Before(p.lookAt) {
		if p.lookAt = (time.Time{}); s.Holding() {
			p.at = now
		}
	}
	if p.prompted.Load() && p.prompted.Swap(false) {
		p.at = now
	}

	next, up := p.at, !s.link.down.Load()
	if !p.lookAt.IsZero() && p.lookAt.Before(next) {
		next = p.lookAt
	}
	if len(s.debts.owed) > 0 && s.debts.retryAt.Before(next) {
		next = s.debts.retryAt
	}
	if up && len(s.proxy.unwritten) > 0 {
		next = now
	}
	s.lane.Halve = s.voters == 1 && !s.overlap.isDistant()
	return up && !s.unvetted() && s.hasRoom(), next
}

// Probe asks for evidence alone. It keeps an idle server's record fresh, and it
// goes first when the server is down: requests sent into a hung socket could
// take effect at any later time.
func (s *server) Probe() {
	wasDown := s.link.down.Load()
	if len(s.proxy.unwritten) > 0 && !wasDown && !s.unvetted() && time.Now().Before(s.probes.at) {
		s.writeRecords()
		return
	}
	err := s.send(nil)
	if !s.link.down.Load() && (err == nil || !s.unvetted()) {
		if wasDown { // defence: debts-first
			s.link.failures = 0
			s.debts.retryAt = time.Time{} // or a new bid would find this locker's own last key in its way
		}
		return
	}
	s.link.failures++
	s.link.stale = s.link.stale || s.link.failures%redialEvery == 0
	err = s.link.rejectIfClosed(err)
	for _, j := range s.refuseIfClosed(s.lane.Take(nil, math.MaxInt)) {
		s.fail(j, err)
	}
	select {
	case <-time.After(probePause * time.Duration(min(1+s.link.failures/redialEvery, 5))):
	case <-s.link.closing.Done():
	}
}
