package node

import (
	"fmt"
	"time"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/quorum"
)

// observe turns the report in a reply into evidence, and acts on what is new in it.
func (l *lane) observe(value any, p *part, sample clock.Sample) (*quorum.Evidence, error) {
	report, serverTime := l.decodeReport(value, p, sample.Sent)
	sample.Server = serverTime
	witness := l.witness(p.witness)
	evidence := witness.Observe(l.Rules, report, sample)
	if l.cluster != nil {
		evidence.Age -= epochReuse
	}

	// Often enough that a restart is witnessed, and an announcement kept alive.
	l.probeAt = time.Now().Add(l.Rules.Floor / 2)

	latest := evidence
	if l.slotwise {
		// Each slot has its own record, so this one speaks for no other name.
		latest = new(*evidence)
		latest.Recorded = false
	}
	l.evidence.Store(latest)
	if news := l.news(p.witness); news != (testimony{}) && news != p.testimony && !l.slotwise {
		l.probeAt = time.Time{}
		if p.testimony != (testimony{}) { // the server may be unable to write any
			l.probeAt = time.Now().Add(retryPause)
		}
	}
	switch {
	case l.cluster == nil:
	case report.Born.IsZero(): // the record's slot may have moved
		l.cluster.refreshSoon()
	case !report.Born.Equal(l.born):
		l.born = report.Born
		l.cluster.unsettle()
	}
	for _, peer := range l.peers {
		if other := peer.Evidence(); peer != quorum.Voter(l) && other != nil && other.Run == report.Run && report.Run != "" {
			return nil, fmt.Errorf("%w: it is the same server as %s", quorum.ErrMisconfigured, peer.Server())
		}
	}
	l.health.answered(evidence)
	return evidence, nil
}

// A testimony is what this client has seen that the server's record lacks.
type testimony struct {
	lost  int64 // in microseconds
	lease time.Duration
	skew  quorum.Skew
}

func (l *lane) news(slot int) testimony {
	news := testimony{skew: l.skew()}
	if witness := l.witness(slot); !witness.Testimony().IsZero() {
		news.lost, news.lease = witness.Testimony().UnixMicro(), witness.ErasedLease()
	}
	return news
}

// skew returns what the record should be told of the server's clock, if it is news.
func (l *lane) skew() quorum.Skew {
	peers := l.peers
	if l.cluster != nil {
		peers = l.cluster.view.Load().all
	}
	e := l.Evidence()
	if l.voters == 1 || e == nil {
		return quorum.SkewUnknown
	}
	if skew := l.Rules.Skew(e, peers); (skew == quorum.Differs) != e.Skewed {
		return skew
	}
	return quorum.SkewUnknown
}

func (l *lane) witness(slot int) *quorum.Witness {
	witness := l.witnesses[slot]
	if witness == nil {
		witness = &quorum.Witness{}
		l.witnesses[slot] = witness
	}
	return witness
}
