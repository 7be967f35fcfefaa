package store

import (
	"fmt"
	"strconv"
	"time"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/quorum"
)

// Encode writes the arguments that batch.lua reads. The limits must be known by now.
func (c *Codec) Encode(call *Call, now clock.Instant) conn.Script {
	if c.source == nil {
		c.source, c.stem, c.record = c.batchSource(), c.base(), c.Record(NoSlot)
		c.marks = c.stem + ":marks"
	}
	if c.Span == OneSlot {
		call.Record = c.Record(call.Slot)
	} else if !c.Clustered {
		call.Record = c.record
	}
	first := len(c.args)
	c.declare(call)
	script := conn.Script{Source: c.source, Keys: c.args[first:], Asking: call.Statement.Visiting}

	memo, start := "", len(c.args)
	if call.Reported {
		call.known, memo = c.known.Report, c.known.encode(call, now)
	}
	if c.args = append(c.args, c.stem, c.say(call), memo); c.scoped() {
		c.args = append(c.args, call.Record)
	}
	if c.Outside {
		c.args = append(c.args, c.Facts.text)
	}
	c.encodeSteps(call)
	script.Args = c.args[start:]
	return script
}

// declare adds a call's keys to the arguments: a lock's own first, since a proxy may route by that.
//
// One process needs none but the record. A cluster's master needs none at all, which lets one call
// serve all its slots: a key that is not safely there raises an error.
func (c *Codec) declare(call *Call) {
	if call.Shard != "" {
		c.args = append(c.args, call.Shard)
	}
	for _, op := range call.Ops {
		if op.Request == nil || op.Name == "" || !call.Declared && !c.Declared && c.Span == Many {
			continue
		}
		key, stem := c.lock(op.Name, op.Slot), c.stem+scope(max(op.Slot, call.Slot))
		if c.args = append(c.args, key); c.Declared {
			c.args = append(c.args, stem+":queue:"+key, stem+":places:"+key, stem+":front:"+key, stem+":copy:"+key)
		}
	}
	if !c.Clustered || c.Span == OneSlot {
		c.args = append(c.args, call.Record)
	}
	if !c.Clustered && c.Span == Many && !c.Declared {
		c.args = append(c.args, c.marks) // in another slot, so that it shows if the server is resharded
	}
	if c.Declared {
		stem := c.stem + scope(call.Slot)
		c.args = append(c.args, stem+":marks", stem+":kept", call.Record+":ledger", call.Record+":leases", call.Record+":clock")
	}
}

// terms are what the requests of one step share. See steps.lua.
type terms struct {
	verb, ticket string
	shape        quorum.Shape
	ttl, place   time.Duration
	token        int64 // of a raise, in place of the TTL
}

var verbNames = [...]string{
	quorum.Acquire: "acquire", quorum.Raise: "raise", quorum.Renew: "renew", quorum.Fill: "fill", quorum.Keep: "keep",
	quorum.Release: "release", quorum.Inspect: "inspect", quorum.Force: "force", quorum.Page: "page", quorum.Extend: "extend",
}

var handoverNames = [...]string{quorum.Keep: "park", quorum.Acquire: "resume", quorum.Release: "relent", quorum.Extend: "extend"}

func termsOf(op Op) terms {
	if op.Request == nil {
		return terms{verb: "settle"}
	}
	r := op.Request
	t := terms{verb: verbNames[r.Verb], shape: r.Shape, ttl: r.TTL}
	switch {
	case r.Reserving && r.Verb == quorum.Acquire:
		return terms{verb: "reserve", ttl: r.TTL, ticket: r.From}
	case r.From != "":
		return terms{verb: handoverNames[r.Verb], shape: r.Shape, ttl: r.TTL, ticket: r.From}
	case r.Verb == quorum.Raise:
		t.token = r.Token
	case r.Ended && r.Verb == quorum.Keep:
		t.verb = "bury"
	case r.Ended:
		t.verb = "void"
	case r.Listed:
		t.verb += "_listed"
	}
	if r.Ticket != r.Owner {
		t.ticket = r.Ticket
	}
	if !op.Late {
		t.place = r.PlaceTTL
	}
	return t
}

func (c *Codec) encodeSteps(call *Call) {
	var step terms
	var countAt, count int
	for _, op := range call.Ops {
		if op.is(quorum.Probe) {
			continue
		}
		if t := termsOf(op); t != step {
			step, countAt, count = t, len(c.args)+1, 0
			ttl := c.ttls.text(t.ttl)
			if t.verb == "raise" {
				ttl = fmt.Sprintf("%016d", t.token)
			}
			c.args = append(c.args, t.verb, "", encodeShape(t.shape), ttl, t.ticket, c.places.text(t.place))
		}
		count++
		c.args[countAt] = numbers()[count]
		if op.Request == nil {
			c.args = append(c.args, "", "")
		} else {
			key := c.lock(op.Name, op.Slot)
			if c.args = append(c.args, key, op.Owner); op.is(quorum.Acquire) && !op.Reserving || op.is(quorum.Raise) {
				c.args = append(c.args, c.bucket(op.Name, key))
			}
		}
		if c.scoped() {
			c.args = append(c.args, scope(max(op.Slot, call.Slot)))
		}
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

// lastDuration saves formatting the same duration for every request.
type lastDuration struct {
	duration time.Duration
	millis   string
}

// text rounds up: a lease must never be shorter than its holder thinks.
func (c *lastDuration) text(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	if d != c.duration {
		c.duration, c.millis = d, strconv.FormatInt((d+time.Millisecond-1).Milliseconds(), 10)
	}
	return c.millis
}
