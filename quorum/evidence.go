package quorum

import (
	"math"
	"time"

	"github.com/redlock/redlock/clock"
)

// Forever is an age that no lease reaches.
const Forever time.Duration = math.MaxInt64

// Memory is how long beyond a lease a change of server still counts as
// witnessed. Without a limit, a daily job would fail hours after an upgrade.
const Memory = time.Minute

// Rules are the constants of trust.
type Rules struct {
	// Floor is the least time that a server stays untrusted after a loss. A
	// restart erases the leases that were announced, so this one needs no
	// announcing.
	Floor time.Duration
	// Tolerance is the largest clock step, or difference between two servers'
	// clocks, that the drift allowance absorbs.
	Tolerance time.Duration
}

// A Report is what a server says of itself: its identity, and the record that
// clients keep on it. Times are on its own clock, and zero if unknown.
type Report struct {
	Run       string    // changes when the process restarts
	Record    string    // where the record is kept
	Born      time.Time // when the record began; changes whenever data was lost
	Steady    time.Time // the last reason for doubt: Born, an eviction, a backward step
	Lost      time.Time // the last loss that a client witnessed
	Evicted   time.Time // the last eviction that the record noticed
	Evictions int64
	Started   time.Time
	Lease     time.Duration // the longest announced
	Epoch     int64         // of the cluster's configuration
	Blind     bool          // the server would not show all that trust needs
	Skewed    bool          // a client saw its clock differ from the others', and none has seen it agree since
}

// Evidence is what is known of a server at the moment of a vote.
type Evidence struct {
	Run       string
	Age       time.Duration // how long it has kept its data, as far as anyone saw
	SinceLoss time.Duration // since a witnessed loss, or Forever
	Loss      string        // what that loss was
	Uptime    time.Duration
	Lease     time.Duration // the longest announced
	Epoch     int64
	Blind     bool
	Skewed    bool
	Evicting  bool // an eviction is what limits Age
	Recorded  bool // the record is intact, so it has this client's lease

	At    clock.Instant // when it was asked for
	Time  time.Time     // when it was given, on the server's clock
	Clock clock.Offset
	Rate  float64
}

// A Witness remembers one server's last report. A server that lost its record
// cannot say so; only a client that knew it before can.
type Witness struct {
	last    Report
	seen    clock.Instant
	tracker clock.Tracker
	lost    time.Time
	loss    string
	lease   time.Duration // the longest announced before that loss
	evicted time.Time
}

// Observe weighs a report against the last one.
func (w *Witness) Observe(rules Rules, r Report, s clock.Sample) *Evidence {
	if s.Sent.Mono.Sub(w.seen.Mono) > max(rules.Floor, w.last.Lease)+Memory {
		*w = Witness{}
	}
	replaced := r.Run != w.last.Run && r.Run != "" && w.last.Run != ""
	if replaced {
		w.tracker = clock.Tracker{}
	}
	step := w.tracker.Observe(s, rules.Tolerance)
	recorded := !r.Born.IsZero()
	erased := recorded && r.Record == w.last.Record && !w.last.Born.IsZero() && !r.Born.Equal(w.last.Born)
	evicted := r.Run == w.last.Run && r.Evictions > w.last.Evictions
	if evicted {
		w.evicted = s.Server
	}

	before := w.lost
	switch {
	case step > 0:
		w.lost, w.loss = s.Server, "its clock stepped forward by "+step.Round(time.Millisecond).String()
	case replaced && erased:
		w.lost, w.loss = r.Born, "it restarted or was replaced"
	case replaced:
		w.lost, w.loss = s.Server, "it restarted or was replaced"
	case erased && !evicted: // a server that evicts may have evicted the record
		w.lost, w.loss = r.Born, "it was flushed or lost its data"
	}
	if w.lost.After(s.Server) { // after a step back
		w.lost = s.Server
	}
	if s.Server.Sub(before) >= w.lease {
		w.lease = 0
	}
	if !w.lost.Equal(before) {
		w.lease = max(w.lease, w.last.Lease)
	}
	w.seen = s.Sent
	if recorded || replaced || w.last.Run == "" && w.last.Born.IsZero() {
		w.last = r
	}

	e := &Evidence{
		Run: r.Run, SinceLoss: Forever, Uptime: max(s.Server.Sub(r.Started), 0),
		Lease: max(r.Lease, w.lease), Epoch: r.Epoch, Blind: r.Blind, Skewed: r.Skewed, Recorded: recorded,
		Evicting: recorded && (r.Evicted.Compare(r.Steady) >= 0 || w.evicted.Compare(r.Steady) >= 0),
		At:       s.Sent, Time: s.Server, Clock: w.tracker.Offset(), Rate: w.tracker.Rate(),
	}
	if recorded {
		e.Age = s.Server.Sub(r.Steady)
	}
	switch {
	case !w.lost.IsZero() && !w.lost.Before(r.Lost):
		e.SinceLoss, e.Loss = s.Server.Sub(w.lost), w.loss
	case !r.Lost.IsZero():
		e.SinceLoss, e.Loss = s.Server.Sub(r.Lost), "a client saw it restart, fail over, lose its data or step its clock"
	}
	return e
}

// Testimony returns the time of a witnessed loss that the server's record still
// lacks, or zero. Writing it there tells clients that saw nothing.
func (w *Witness) Testimony() time.Time {
	if w.lost.After(w.last.Lost) && !w.last.Born.IsZero() {
		return w.lost
	}
	return time.Time{}
}

// ErasedLease returns the longest lease that the witnessed loss may have erased
// the announcement of. It belongs in the record with the testimony.
func (w *Witness) ErasedLease() time.Duration { return w.lease }
