package fleet

import (
	"errors"
	"slices"
	"time"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/internal/lane"
	"github.com/redlock/redlock/internal/store"
	"github.com/redlock/redlock/quorum"
)

func (s *server) Send(jobs []job) { _ = s.send(jobs) } // the jobs have been told

// send runs one batch and answers its jobs. With none, it only probes. It
// returns the last error that failed a whole script call.
func (s *server) send(jobs []job) error {
	failure := s.exchange(jobs)
	if again, ok := s.link.demotion.next(); ok {
		return s.send(again)
	}
	return failure
}

func (s *server) exchange(jobs []job) error {
	probe := len(jobs) == 0
	jobs = slices.DeleteFunc(s.refuseIfClosed(jobs), func(j job) bool { return j.call != nil && !j.call.Send() })
	if len(jobs) == 0 && !probe {
		return nil
	}
	s.redialIfStale()
	if err := s.prepare(); err != nil {
		s.link.down.Store(false)
		s.link.tried.Store(true)
		if s.followMaster(err, jobs...) {
			return nil
		}
		return s.failPart(&part{jobs: jobs}, err)
	}
	switch {
	case !probe && (s.overlap.trips > 0 || s.overlaps()):
		s.depart(jobs)
		return nil
	case probe || s.whole():
		return s.runBatch(jobs)
	default:
		return s.runApart(s.putOffSettling(jobs))
	}
}

func (s *server) runBatch(jobs []job) error {
	b := &s.batch
	defer b.reset()
	defer s.codec.Reset()
	s.load(jobs)
	s.link.run(b.scripts, b.sent.Mono, b.matters)
	failure := s.unload(b)
	if len(jobs) == 0 && s.behindSlotProxy() && len(b.parts) > 1 {
		s.proxy.vetted = failure == nil && b.parts[0].Statement.Claim != store.Claim{}
	}
	return failure
}

// load makes the server's batch ready to be sent.
func (s *server) load(jobs []job) {
	s.encode(jobs)
	s.askFacts()
	b := &s.batch
	b.matters = len(jobs) > 0 && (!s.Connecting() || slices.ContainsFunc(jobs, job.outlastsClose))
	b.listening, b.sent = s.listener.live.Load(), s.Now()
}

// unload answers the jobs of a batch that has come back.
func (s *server) unload(b *batch) (failure error) {
	sample := clock.Sample{Sent: b.sent, Received: s.Now()}
	if b.scripts[0].Err == nil && len(b.ops) <= lane.SmallBatch { // a large one shows the work, and not the distance
		s.overlap.measure(sample.Received.Mono.Sub(b.sent.Mono))
	}
	s.link.down.Store(false)
	s.link.tried.Store(true)
	b.overtaken = b.sent.Mono.Before(s.watch.changed) // defence: overtaken
	confirmed := s.confirmFacts(b)
	for i := range b.parts {
		script, part := &b.scripts[i], &b.parts[i]
		err := script.Err
		switch {
		case !confirmed && part.Reported && (err == nil || store.IsReplica(err)):
			s.askAgain(part)
			continue
		case err == nil:
			err = s.deliver(script.Reply, part, sample, b)
		}
		if err != nil && !s.reroute(part, err) && !s.followMaster(err, part.jobs...) {
			failure = s.failPart(part, err)
		}
	}
	return failure
}

// deliver judges the evidence in a reply, and only then hands over its votes.
func (s *server) deliver(values []any, p *part, sample clock.Sample, b *batch) error {
	reply, err := s.codec.Decode(&p.Call, values, sample.Sent, s.batch.votes[:0])
	if err != nil {
		return err
	}
	s.batch.votes, sample.Server = reply.Votes, reply.Time
	var evidence *quorum.Evidence
	if p.Reported && !b.overtaken {
		if evidence, err = s.observe(reply, p, sample); err != nil {
			return err
		}
	}
	for i, j := range p.jobs {
		vote := reply.Votes[i]
		vote.Server, vote.Evidence, vote.Listening = s.addr, evidence, b.listening
		if s.cluster != nil && evidence != nil && vote.Answer == quorum.Granted {
			s.cluster.weighArrival(&vote, s, j, sample.Received) // defence: arrival
		}
		switch {
		case j.call == nil:
		case b.overtaken && !j.is(quorum.Release):
			s.resend(j)
		case s.overlap.insists(j, vote):
		case vote.Answer != quorum.Failed:
			if j.call.PlaceTTL > 0 && vote.Answer != quorum.Granted {
				s.listener.start(sample.Received.Mono)
			}
			j.answer(vote)
		case s.cluster != nil && s.whole() && !j.alone && !errors.Is(vote.Err, quorum.ErrRejected):
			// Only with its key declared does the server say where a slot has gone.
			j.alone = true
			s.resend(j)
		case !s.followMaster(vote.Err, j):
			s.fail(j, store.Explain(vote.Err))
		}
	}
	return nil
}

func (s *server) failPart(p *part, err error) error {
	if !conn.IsReply(err) && !errors.Is(err, quorum.ErrMisconfigured) || s.isReplica(err) {
		s.link.down.Store(true)
		s.listener.interrupt()
		s.overlap.samples, s.vetting.doubted = 0, true
	}
	err = store.Classify(err)
	s.probes.at = time.Now().Add(s.Rules.Floor / 10)
	s.scheduleLook()
	if s.link.closing.Err() == nil {
		s.watch.health.failed(err)
	}
	if s.cluster != nil {
		s.cluster.refreshSoon()
	}
	for _, j := range p.jobs {
		// Its holder would try again only after a pause, or once a silent voter had timed out.
		if j.is(quorum.Renew) && j.hops == 0 && s.link.down.Load() { // defence: renew-again
			j.hops++
			s.resend(j)
		} else {
			s.fail(j, err)
		}
	}
	return err
}
