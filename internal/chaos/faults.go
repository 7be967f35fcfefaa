//go:build unix

package chaos

import (
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/redlock/redlock/internal/testrig"
)

// A deployment is the servers of one mode: three voters for every name.
type deployment interface {
	addresses() addresses
	// voters returns the masters that have a name's voters now.
	voters(name string) []voter
	faults() []fault
	// awaitReady returns once every server is back in its place.
	awaitReady()
}

// A voter is a master, and the addresses that a client must lose to lose it.
type voter struct {
	*testrig.Server
	addrs []string
}

// A fault is a kind of harm to one server.
type fault struct {
	name string
	// suits says which of a name's voters it can hit. Nil means any.
	suits func(position int) bool
	// prepare runs before the lock that is at stake is taken.
	prepare func(scene) blow
}

// A scene is where a fault happens.
type scene struct {
	target *testrig.Server
	name   string // of the lock at stake
	lease  time.Duration
	random *rand.Rand
}

// A blow is a fault that is ready. Its repair may be nil.
type blow struct{ strike, repair func() }

// commonFaults need neither replicas nor slots.
var commonFaults = []fault{
	{name: "empty-restart", prepare: func(s scene) blow { return blow{strike: s.target.RestartEmpty} }},
	{name: "old-snapshot", prepare: func(s scene) blow {
		old := s.target.Snapshot()
		return blow{strike: func() { s.target.RestartFrom(old) }}
	}},
	{name: "flushall", prepare: func(s scene) blow { return blow{strike: func() { s.target.Do("FLUSHALL") }} }},
	{name: "eviction", prepare: evict},
	{name: "clock-forward", prepare: func(s scene) blow { return stepClock(s, s.lease) }},
	{name: "clock-back", prepare: func(s scene) blow { return stepClock(s, -s.lease) }},
}

var expiring = regexp.MustCompile(`\bexpires=[1-9]`)

// evict takes every lock, and under one of its policies the server's record too.
func evict(s scene) blow {
	policy := pick(s.random, "volatile-random", "allkeys-random")
	return blow{strike: func() {
		s.target.Do("CONFIG", "SET", "maxmemory-policy", policy)
		s.target.Do("CONFIG", "SET", "maxmemory", 1)
		// A server evicts a little before each command, and goes on between them.
		for expiring.MatchString(s.target.Info("db0")) {
			time.Sleep(time.Millisecond)
		}
		s.target.Do("CONFIG", "SET", "maxmemory", 0)
		s.target.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	}}
}

// stepClock steps by more than any TTL. The repair keeps two wrong clocks from
// ever being a majority, which tokens are not promised to survive.
func stepClock(s scene, least time.Duration) blow {
	step := time.Duration(float64(least) * (1 + s.random.Float64()/2)).Round(time.Millisecond)
	return blow{func() { s.target.StepClock(step) }, func() { s.target.StepClock(-step) }}
}
