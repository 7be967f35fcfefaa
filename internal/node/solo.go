package node

import (
	"errors"

	"github.com/redlock/redlock/quorum"
)

var soloSource = NewSource(lua("solo"))

// encodeSolo makes the batch a call of solo.lua, if that is likely to serve it.
func (l *lane) encodeSolo(b *batch, jobs []job) bool {
	if len(jobs) != 1 || l.plainRun(jobs) == 0 {
		return false
	}
	r, slot := jobs[0].call, jobs[0].slot
	p := part{jobs: jobs, solo: true, witness: noSlot, record: l.header.keys[0], known: l.known.Report}
	keys := l.header.keys[:1] // a proxy routes by the first
	if r.Verb == quorum.Acquire {
		p.reported, p.voters, p.testimony, keys = true, l.voters, l.news(noSlot), l.header.keys
	}
	if l.cluster != nil {
		p.record, keys = l.cluster.record(l), nil
	}
	if now := l.Now(); now.Mono.Before(l.soloAt) || !l.known.stands(&p, now) {
		return false
	}

	key := l.keys.lock(r.Name, slot)
	b.args = append(b.args, key, l.keys.queue(key, slot), r.Owner)
	if r.Verb == quorum.Acquire {
		b.args = append(b.args, l.ttls.text(r.TTL), l.keys.bucket(r.Name, key), l.known.seen, l.known.replid, l.known.evictions)
		if l.cluster != nil {
			b.args = append(b.args, p.record, l.keys.marks(slot), l.known.born)
		}
	}
	b.scripts, b.parts = append(b.scripts, Script{Source: soloSource, Keys: keys, Args: b.args}), append(b.parts, p)
	return true
}

// declined reports whether solo.lua left its request to batch.lua, which also
// knows what to make of an error. But a release that failed may have run, and a
// second would find the lock lost.
func declined(s *Script, j job) bool {
	_, answered := errors.AsType[ServerError](s.Err)
	return answered && j.is(quorum.Acquire) || s.Err == nil && len(s.Reply) == 0
}
