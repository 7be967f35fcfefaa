package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/cluster"
	"github.com/redlock/redlock/quorum"
)

// send runs one batch and answers its jobs. With none, it only probes. It
// returns the last error that failed a whole script call.
func (l *lane) send(ctx context.Context, jobs []job) (failure error) {
	probe := len(jobs) == 0
	jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.call != nil && !j.call.Send() })
	if len(jobs) == 0 && !probe {
		return nil
	}
	b := &l.batch
	l.encode(b, jobs)
	defer b.reset()

	listening := l.listener.live.Load()
	ctx, cancel := context.WithTimeout(ctx, l.Timeout())
	sample := clock.Sample{Sent: l.Now()}
	l.conn.Run(ctx, b.scripts)
	sample.Received = l.Now()
	cancel()

	l.down.Store(false)
	for i := range b.scripts {
		script, part := &b.scripts[i], &b.parts[i]
		err := script.Err
		if err == nil {
			err = l.deliver(script.Reply, part, sample, listening)
		}
		if err != nil && !l.reroute(part, err) {
			failure = l.failPart(part, err)
		}
	}
	return failure
}

// deliver judges the evidence in a reply, and only then hands over its votes.
func (l *lane) deliver(reply []any, p *part, sample clock.Sample, listening bool) error {
	err := checkReply(reply, p)
	if err != nil {
		return err
	}
	report, results := reply[0], reply[1:]
	var evidence *quorum.Evidence
	if p.reported {
		if evidence, err = l.observe(report, p, sample); err != nil {
			return err
		}
	}
	for _, j := range p.jobs {
		vote := quorum.Vote{Answer: quorum.Granted}
		if !j.is(quorum.Probe) {
			vote, results = decodeVote(results[0]), results[1:]
		}
		if l.cluster == nil || j.is(quorum.Probe) {
			vote.Settled = quorum.Forever
		}
		vote.Server, vote.Evidence, vote.Listening = l.addr, evidence, listening
		switch {
		case j.call == nil:
		case vote.Answer != quorum.Failed:
			if j.call.Place > 0 && vote.Answer != quorum.Granted {
				l.listener.start(sample.Received.Mono)
			}
			j.answer(vote)
		case l.cluster != nil && !j.alone && !errors.Is(vote.Err, quorum.ErrRejected):
			// Only with its key declared does the server say where a slot has gone.
			j.alone = true
			l.resend(j)
		default:
			l.fail(j, vote.Err)
		}
	}
	return nil
}

func (l *lane) observe(value any, p *part, sample clock.Sample) (*quorum.Evidence, error) {
	report, serverTime := l.decodeReport(value, p, sample.Sent)
	sample.Server = serverTime
	witness := l.witness(p.witness)
	evidence := witness.Observe(l.Rules, report, sample)
	if l.cluster != nil {
		evidence.Age -= reportReuse
	}

	// Often enough that a restart is witnessed, and an announcement kept alive.
	l.probeAt = time.Now().Add(l.Rules.Floor / 2)
	if testimony := witness.Testimony(); !testimony.IsZero() && !testimony.Equal(p.testimony) && !l.slotwise {
		l.probeAt = time.Time{}
	}

	latest := evidence
	if l.slotwise {
		// Each slot has its own record, so this one speaks for no other name.
		latest = new(*evidence)
		latest.Recorded = false
	}
	l.evidence.Store(latest)
	switch {
	case l.cluster == nil:
	case report.Born.IsZero(): // the record's slot may have moved
		l.cluster.refreshSoon()
	case !report.Born.Equal(l.born):
		l.born = report.Born
		l.cluster.unsettle()
	}
	for _, peer := range l.peers {
		if other := peer.Evidence(); peer != l && other != nil && other.Run == report.Run && report.Run != "" {
			return nil, fmt.Errorf("%w: it is the same server as %s", quorum.ErrMisconfigured, peer.addr)
		}
	}
	l.health.answered(evidence, l.skewed(evidence))
	return evidence, nil
}

// skewed reports whether the server's clock differs from most of its peers'.
// Rounds judge that for themselves; this is only to tell the operator.
func (l *lane) skewed(e *quorum.Evidence) bool {
	peers := l.peers
	if l.cluster != nil && l.voters > 1 {
		peers = l.cluster.view.Load().all
	}
	differing := 0
	for _, peer := range peers {
		if other := peer.Evidence(); other != nil && e.Clock.Ahead(other.Clock).Abs() > l.Rules.Tolerance {
			differing++
		}
	}
	return differing > 0 && 2*differing >= len(peers)
}

func (l *lane) witness(slot int) *quorum.Witness {
	witness := l.witnesses[slot]
	if witness == nil {
		witness = &quorum.Witness{}
		l.witnesses[slot] = witness
	}
	return witness
}

// maxHops bounds how often one job follows a redirect.
const maxHops = 4

// reroute handles the errors that say to ask differently or elsewhere. The job
// goes through a lane again, so its vote always comes with that server's evidence.
func (l *lane) reroute(p *part, err error) bool {
	reply, _ := errors.AsType[ServerError](err)
	words := strings.Fields(string(reply))
	switch {
	case l.cluster == nil && !l.slotwise && strings.Contains(string(reply), "CROSSSLOT"):
		l.slotwise = true
		for _, j := range p.jobs {
			l.resend(j)
		}
		return true
	case l.cluster == nil || len(words) != 3 || words[0] != "MOVED" && words[0] != "ASK":
		return false
	}
	for _, j := range p.jobs {
		j.hops++
		j.asking = words[0] == "ASK"
		switch {
		case j.hops > maxHops:
			l.fail(j, err)
		case j.asking && (j.is(quorum.Acquire) || j.is(quorum.Raise)):
			// These need the slot's marks and queue, which may be on either server.
			l.fail(j, fmt.Errorf("slot %d is migrating", j.slot))
		default:
			if err := l.cluster.redirect(j, resolve(words[2], l.addr)); err != nil {
				l.fail(j, err)
			}
		}
	}
	return true
}

func (l *lane) failPart(p *part, err error) error {
	if _, answered := errors.AsType[ServerError](err); !answered && !errors.Is(err, quorum.ErrMisconfigured) {
		l.down.Store(true)
		l.listener.interrupt()
	}
	err = classify(err)
	l.probeAt = time.Now().Add(l.Rules.Floor / 10)
	if l.closing.Err() == nil {
		l.health.failed(err)
	}
	if l.cluster != nil {
		l.cluster.refreshSoon()
	}
	for _, j := range p.jobs {
		l.fail(j, err)
	}
	return err
}

// slotOf returns the slot whose keys a job touches, or noSlot if any will do.
func (l *lane) slotOf(j job) int {
	if l.slotwise {
		return cluster.Slot(l.keys.lock(j.call.Name, noSlot))
	}
	return j.slot
}
