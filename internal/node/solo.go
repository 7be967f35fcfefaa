package node

import (
	"errors"

	"github.com/redlock/redlock/quorum"
)

var soloSource = NewSource(lua("solo"))

// encodeSolo makes the batch a call of solo.lua, if that is likely to serve it.
func (l *lane) encodeSolo(b *batch, jobs []job) bool {
	if len(jobs) != 1 || l.cluster != nil || l.plainRun(jobs) == 0 {
		return false
	}
	r := jobs[0].call
	p := part{jobs: jobs, solo: true, witness: noSlot, record: l.header.keys[0], known: l.known.Report}
	if r.Verb == quorum.Acquire {
		p.reported, p.voters, p.testimony = true, l.voters, l.news(noSlot)
	}
	if now := l.Now(); now.Mono.Before(l.soloAt) || !l.known.stands(&p, now) {
		return false
	}

	key, keys := l.keys.lock(r.Name, noSlot), l.header.keys[:1] // a proxy routes by the first
	b.args = append(b.args, key, l.header.base+":queue:"+key, r.Owner)
	if r.Verb == quorum.Acquire {
		keys = l.header.keys
		b.args = append(b.args, l.ttls.text(r.TTL), l.keys.bucket(r.Name, key), l.known.seen, l.known.replid, l.known.evictions)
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
