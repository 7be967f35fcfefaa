//go:build unix

package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/redlock/redlock/internal/chaos/history"
)

// round injects one server fault in the state where it is most dangerous: a
// victim holds a lock on two voters of three and is cut off, one of the two is
// hit, and rivals ask for the lock. The workers carry on throughout.
func (r *run) round() {
	f, shape, name := r.nextFault(), r.nextShape(), fmt.Sprintf("stake%d", len(r.report.Rounds))
	roles := r.random.Perm(3)
	for f.suits != nil && !f.suits(roles[0]) {
		roles = r.random.Perm(3)
	}
	voters := r.servers.voters(name)
	target, spared := voters[roles[0]], voters[roles[2]]

	// The veteran sleeps until the blow, so that its view of the servers is old.
	victim, veteran := r.victim, r.veteran
	veteran.Freeze()
	b := f.prepare(scene{target.Server, name, r.Lease, r.random})

	claim := task{Shape: shape, Names: []string{name}, For: 2 * r.Lease}
	if shape == history.DoAll {
		claim.Names = append(claim.Names, name+"-twin")
	}
	undo := r.hideOrHarass(target)
	held := r.corner(victim, claim, spared)
	free := r.cutOff(victim)

	rivalry := claim
	rivalry.For = r.Lease / 20
	// A reader would be no rival, and HoldAtLeast's second round would hide a wrong win.
	if shape == history.Shared || shape == history.HoldAtLeast {
		rivalry.Shape = history.Lock
	}
	veteran.take(rivalry)
	veteran.Thaw()
	r.log("%s on %s, under %s's %s of %q", f.name, target, victim.name, shape, name)
	b.strike()
	r.report.Rounds = append(r.report.Rounds, Round{f.name, victim.holds(held)})
	newcomer := r.crew.hire("newcomer")
	newcomer.take(rivalry)

	time.Sleep(r.Lease * 11 / 10)
	free()
	undo()
	if b.repair != nil {
		b.repair()
	}
	r.servers.awaitReady()
	for _, m := range []*member{victim, veteran, newcomer} {
		m.tell(finish)
	}
	r.rest()
}

// rest keeps losses more than a lease apart, as the design assumes. A repair
// may be a loss too.
func (r *run) rest() {
	next := time.After(r.Lease * 11 / 10)
	r.cast()
	visitor := r.crew.hire("visitor")
	visitor.tell(work)
	undo := r.harass()
	<-next
	undo()
	visitor.tell(finish)
}

// cast starts the next round's clients early, so that starting costs no lease time.
func (r *run) cast() {
	r.victim, r.veteran = r.crew.hire("victim"), r.crew.hire("veteran")
}

// corner has the victim take a name without one of its voters.
func (r *run) corner(victim *member, claim task, spared voter) (id string) {
	victim.tell(refuse, spared.addrs...)
	if claim.Shape == history.Permits {
		for range history.Seats - 1 {
			victim.awaitAnswer(victim.take(claim), 2*r.Lease)
		}
	}
	id = victim.take(claim)
	victim.awaitAnswer(id, 2*r.Lease)
	return id
}

// cutOff keeps the victim from renewing, and from noticing what happens next.
func (r *run) cutOff(victim *member) (undo func()) {
	switch r.nextCutOff() {
	case pause:
		r.injected(pause, victim)
		victim.Freeze()
		return func() { victim.Thaw(); victim.tell(heal) }
	case kill:
		r.injected(kill, victim)
		victim.kill()
		return func() {}
	default:
		r.injected(isolation, victim)
		victim.tell(cut)
		return func() { victim.tell(heal) }
	}
}

// hideOrHarass sometimes keeps every worker from the target, since one that saw
// the loss would warn the rivals.
func (r *run) hideOrHarass(target voter) (undo func()) {
	if r.random.IntN(2) == 0 {
		return r.harass()
	}
	for _, worker := range r.workers {
		r.injected(partition, worker)
		worker.tell(cut, target.addrs...)
	}
	return func() {
		for _, worker := range r.workers {
			worker.tell(heal)
		}
	}
}

// A clientFault is a kind of harm to one client.
type clientFault string

const (
	partition clientFault = "partition from some servers"
	isolation clientFault = "partition from all servers"
	deafness  clientFault = "replies held back"
	slowness  clientFault = "slow network"
	pause     clientFault = "SIGSTOP"
	kill      clientFault = "SIGKILL"
)

// harass harms a worker, if possible while it holds a name that others want.
func (r *run) harass() (undo func()) {
	i, harm := r.random.IntN(len(r.workers)), r.nextHarm()
	worker, name := r.workers[i], pick(r.random, exclusiveNames...)
	voters := r.servers.voters(name)
	var some []string
	for _, v := range r.random.Perm(3)[:1+r.random.IntN(2)] {
		some = slices.Concat(some, voters[v].addrs)
	}
	how := pick(r.random, cut, refuse)
	worker.awaitAnswer(worker.take(task{Shape: history.Lock, Names: []string{name}, For: r.Lease / 2}), r.Lease/20)

	r.injected(harm, worker)
	switch harm {
	case partition:
		worker.tell(how, some...)
	case isolation:
		worker.tell(how)
	case deafness:
		worker.tell(deafen, some...)
	case slowness:
		worker.tell(delay, some...)
	case pause:
		worker.Freeze()
		return worker.Thaw
	case kill:
		worker.kill()
		r.workers[i] = r.crew.hire("worker")
		r.workers[i].tell(work)
	}
	return func() { worker.tell(heal) }
}

func (r *run) injected(harm clientFault, m *member) {
	r.report.ClientFaults[string(harm)]++
	r.log("  %s: %s", m.name, harm)
}
