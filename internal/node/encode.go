package node

import (
	"fmt"
	"strconv"
	"time"

	"github.com/redlock/redlock/quorum"
)

// A batch is the script calls of one round trip. Its memory is reused.
type batch struct {
	scripts []Script
	parts   []part
	args    []string
}

// A part is what the lane must remember of one script call.
type part struct {
	jobs      []job
	solo      bool // a call of solo.lua
	reported  bool // evidence was asked for
	record    string
	witness   int
	voters    int // the count that it claims, or 0
	testimony testimony
	known     quorum.Report // stands if the reply has none
}

func (b *batch) reset() {
	clear(b.scripts)
	clear(b.parts)
	clear(b.args)
	b.scripts, b.parts, b.args = b.scripts[:0], b.parts[:0], b.args[:0]
}

// encode makes as few script calls of the jobs as their order allows.
func (l *lane) encode(b *batch, jobs []job) {
	if l.encodeSolo(b, jobs) {
		return
	}
	for first := true; first || len(jobs) > 0; first = false {
		n := min(1, len(jobs))
		for n < len(jobs) && l.together(jobs[n-1], jobs[n]) {
			n++
		}
		l.encodePart(b, jobs[:n])
		jobs = jobs[n:]
	}
}

func (l *lane) together(a, b job) bool {
	return !a.alone && !b.alone && (!l.slotwise || l.slotOf(a) == l.slotOf(b))
}

// encodePart writes the arguments that batch.lua reads.
//
// Keys are declared only as far as routing needs. In a cluster that lets one
// call serve every slot of a server: a key that is not safely there raises an
// error, and its job is sent again alone.
func (l *lane) encodePart(b *batch, jobs []job) {
	p := part{jobs: jobs, reported: len(jobs) == 0, witness: noSlot}
	script := Script{Source: serverSource}
	forced := false
	for _, j := range jobs {
		forced = forced || j.is(quorum.Force)
		p.reported = p.reported || !j.is(quorum.Release)
		if j.is(quorum.Acquire) || j.is(quorum.Renew) {
			p.voters = l.voters
		}
		if j.alone || l.slotwise {
			script.Keys = append(script.Keys, l.keys.lock(j.call.Name, j.slot))
		}
		script.Asking = j.asking
	}

	switch {
	case l.cluster != nil:
		script.Source, p.record = clusterSource, l.cluster.record(l)
	case l.slotwise:
		if p.witness = 0; len(jobs) > 0 {
			p.witness = l.slotOf(jobs[0])
		}
		p.record = l.keys.record(p.witness)
		script.Keys = append([]string{p.record, l.keys.marks(p.witness)}, script.Keys...)
	default:
		// These two are in different slots, so a proxy for a cluster shows itself at once.
		script.Keys = l.header.keys
		p.record = script.Keys[0]
	}

	if p.reported {
		p.testimony, p.known = l.news(p.witness), l.known.Report
	}
	start := len(b.args)
	b.args = append(b.args, l.header.base, l.options(&p, script.Asking))
	if !p.reported {
		b.args = append(b.args, "")
	} else if b.args = l.known.encode(b.args, &p, l.Now(), forced); l.cluster != nil {
		b.args = append(b.args, p.record, l.known.born)
	}
	for len(jobs) > 0 {
		n := l.plainRun(jobs)
		if n > 0 {
			b.args = l.encodePlainRun(b.args, jobs[:n])
		} else {
			b.args, n = l.encodeJob(b.args, jobs[0]), 1
		}
		jobs = jobs[n:]
	}
	script.Args = b.args[start:]
	b.scripts, b.parts = append(b.scripts, script), append(b.parts, p)
}

// options writes what record.lua and verbs.lua need.
func (l *lane) options(p *part, visiting bool) string {
	if (p.voters != 0 || !p.reported) && p.testimony == (testimony{}) && !visiting {
		return l.header.usual
	}
	return l.encodeOptions(p.voters, p.testimony, visiting)
}

func (l *lane) encodeOptions(voters int, t testimony, visiting bool) string {
	where := "home"
	if visiting {
		where = "visiting"
	}
	return fmt.Sprintf("%d %d %d %d %d %d %s %s", l.Rules.Floor.Microseconds(), quorum.Memory.Microseconds(),
		max(l.Lease, t.lease).Microseconds(), voters, t.lost, t.skew, where, l.listener.channel)
}

// plainRun returns how many of the first jobs are plain locks on the same terms.
func (l *lane) plainRun(jobs []job) (n int) {
	first := jobs[0].call
	for _, j := range jobs {
		r := j.call
		if r == nil || j.alone || l.slotwise {
			break
		}
		plain := r.Shape == quorum.Shape{} && (r.Ticket == "" || r.Ticket == r.Owner) &&
			(r.Verb == quorum.Acquire || r.Verb == quorum.Release && r.TTL == 0 && r.Place == 0)
		if !plain || r.Verb != first.Verb || r.TTL != first.TTL || r.Place != first.Place {
			break
		}
		n++
	}
	return n
}

func (l *lane) encodePlainRun(args []string, jobs []job) []string {
	start := len(args)
	if r := jobs[0].call; r.Verb == quorum.Acquire {
		args = append(args, "acquires", "", l.ttls.text(r.TTL), l.places.text(r.Place))
	} else {
		args = append(args, "releases", "")
	}
	for _, j := range jobs {
		key := l.keys.lock(j.call.Name, j.slot)
		if args = append(args, key, j.call.Owner); j.is(quorum.Acquire) {
			args = append(args, l.keys.bucket(j.call.Name, key))
		}
		if l.cluster != nil {
			args = append(args, scope(j.slot))
		}
	}
	args[start+1] = strconv.Itoa(len(args) - start - 2)
	return args
}

// step writes a verb, the count of its arguments, and those.
func step(args []string, verb string, arguments ...string) []string {
	return append(append(args, verb, strconv.Itoa(len(arguments))), arguments...)
}

// encodeJob writes a verb of lock.lua and its arguments.
func (l *lane) encodeJob(args []string, j job) []string {
	if j.call == nil {
		return step(args, "settle", "", scope(j.slot))
	}
	r := j.call.Request
	key, scope, shape := l.keys.lock(r.Name, j.slot), scope(l.slotOf(j)), encodeShape(r.Shape)
	switch r.Verb {
	case quorum.Acquire:
		return step(args, "acquire", key, scope, shape, r.Owner, l.ttls.text(r.TTL), l.keys.bucket(r.Name, key), r.Ticket, l.places.text(r.Place))
	case quorum.Raise:
		return step(args, "raise", key, scope, shape, r.Owner, fmt.Sprintf("%016d", r.Token), l.keys.bucket(r.Name, key))
	case quorum.Renew, quorum.Fill:
		return step(args, "renew", key, scope, shape, r.Owner, l.ttls.text(r.TTL), flag(r.Verb == quorum.Fill))
	case quorum.Release:
		place := r.Place
		if !j.failed.IsZero() {
			place = 0 // by now the waiter may have left
		}
		return step(args, "release", key, scope, shape, r.Owner, milliseconds(r.TTL), r.Ticket, milliseconds(place))
	case quorum.Inspect, quorum.Force:
		return step(args, "inspect", key, scope, flag(r.Verb == quorum.Force))
	default:
		return args
	}
}

func encodeShape(s quorum.Shape) string {
	switch {
	case s.Shared:
		return "shared"
	case s.Permits > 0:
		return "permits:" + strconv.Itoa(s.Permits) + "/" + strconv.Itoa(s.Seat)
	default:
		return ""
	}
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// milliseconds rounds up: a lease must never be shorter than its holder thinks.
func milliseconds(d time.Duration) string {
	return strconv.FormatInt((d + time.Millisecond - 1).Milliseconds(), 10)
}

// lastDuration saves formatting the same duration for every request.
type lastDuration struct {
	duration time.Duration
	millis   string
}

func (c *lastDuration) text(d time.Duration) string {
	if d != c.duration || c.millis == "" {
		c.duration, c.millis = d, milliseconds(d)
	}
	return c.millis
}

// header holds the arguments that never change.
type header struct {
	keys        []string
	base, usual string
}

func (l *lane) newHeader() header {
	return header{
		keys: []string{l.keys.record(noSlot), l.keys.marks(noSlot)},
		base: l.keys.base(), usual: l.encodeOptions(l.voters, testimony{}, false),
	}
}
