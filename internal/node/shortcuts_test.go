//go:build unix

package node

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/internal/testrig"
	"github.com/redlock/redlock/quorum"
)

// A driven lane has no goroutine, so the test decides what makes a batch.
type driven struct {
	*lane
	t      *testing.T
	server *testrig.Server
	slot   int
	alone  bool // takes no shortcut
}

func (d driven) Ask(call *quorum.Call) error {
	return d.push(job{call: call, slot: d.slot, alone: d.alone})
}

func drive(t *testing.T) driven { return driveOn(t, testrig.StartServer(t)) }

// driveCluster returns the lane to a cluster's only master, with one slot as its voter.
func driveCluster(t *testing.T) driven {
	d := driveOn(t, testrig.StartCluster(t, 1, 0).Masters()[0])
	d.slot, d.keys.spread, d.cluster = 7, true, &topology{}
	v := &view{records: map[string]string{d.addr: d.keys.record(0)}}
	v.bySlot[d.slot] = d.lane
	d.cluster.view.Store(v)
	return d
}

func driveOn(t *testing.T, server *testrig.Server) driven {
	config := &Config{
		Prefix: "lock:", Lease: time.Minute, Rules: quorum.Rules{Floor: time.Hour, Tolerance: time.Second},
		Logger: slog.New(slog.DiscardHandler), Now: clock.Now, Wake: func(string, string) {}, Changed: func(string, string) {},
	}
	l := newLane(config, layout{prefix: config.Prefix}, server.Addr(), goRedis{server.Client()}, 3)
	t.Cleanup(l.listener.stop)
	return driven{lane: l, t: t, server: server, slot: noSlot}
}

func (d driven) votes(requests ...quorum.Request) (votes []quorum.Vote) {
	var rounds []*quorum.Round
	for _, request := range requests {
		rounds = append(rounds, d.Rules.Start([]quorum.Voter{d}, request))
	}
	require.NoError(d.t, d.sendQueued())
	for _, round := range rounds {
		_, tally := round.Wait(d.t.Context(), quorum.Limits{Timeout: time.Second})
		votes = append(votes, tally.Votes[0])
	}
	return votes
}

func (d driven) sendQueued() error {
	d.known.until = clock.Now().Add(time.Hour) // a slow machine must take the same shortcuts
	return d.send(d.take(nil, maxBatch))
}

// eachShortcut runs a test with lone requests going to solo.lua, and to batch.lua.
// The test must include a request that no shortcut can serve.
func eachShortcut(t *testing.T, start func(*testing.T) driven, test func(*testing.T, driven)) {
	for script, soloAt := range map[string]time.Time{"solo": {}, "batch": time.Now().Add(time.Hour)} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			d := start(t)
			d.soloAt = soloAt
			test(t, d)
			require.Equal(t, script == "solo", !d.soloAt.Equal(soloAt), "solo.lua declined a request")
		})
	}
}

func owner(token int) string { return fmt.Sprintf("%016d@host:1:id.1", token) }

func acquire(name string, token int) quorum.Request {
	return quorum.Request{Verb: quorum.Acquire, Name: name, Owner: owner(token), TTL: time.Minute}
}

func release(name string, token int) quorum.Request {
	return quorum.Request{Verb: quorum.Release, Name: name, Owner: owner(token)}
}

func TestShortcutsVoteAsTheVerbsDo(t *testing.T) {
	t.Parallel()
	t.Run("server", func(t *testing.T) { compareVotes(t, drive(t), drive(t)) })
	t.Run("cluster", func(t *testing.T) { compareVotes(t, driveCluster(t), driveCluster(t)) })
}

func compareVotes(t *testing.T, quick, general driven) {
	general.alone = true
	for _, d := range []driven{quick, general} {
		d.server.Do("RPUSH", d.keys.lock("0", d.slot), "data")
	}

	random := rand.New(rand.NewPCG(1, 2))
	var bids []quorum.Request
	for step := range 1000 {
		var batch []quorum.Request
		releasing, waiting := len(bids) > 0 && random.IntN(3) > 0, random.IntN(5) == 0
		for _, name := range random.Perm(12)[:max(1, random.IntN(9)-2)] {
			// Tokens mostly rise.
			request := acquire(strconv.Itoa(name), 100*step+random.IntN(1000))
			if random.IntN(10) == 0 {
				request.Owner = owner(step)
			}
			if waiting {
				request.Ticket, request.Place = request.Owner, time.Minute
			}
			if releasing && len(bids) > 0 {
				request, bids = bids[0], bids[1:]
				request.Verb, request.TTL, request.Place = quorum.Release, 0, 0
			} else if !releasing {
				bids = append(bids, request)
			}
			if request.Verb == quorum.Release || !releasing {
				batch = append(batch, request)
			}
		}
		quick.soloAt = time.Time{} // or solo.lua would meet contention only once
		got, want := quick.votes(batch...), general.votes(batch...)
		for i, request := range batch {
			require.Equal(t, want[i].Answer, got[i].Answer, "step %d: %+v", step, request)
			require.Equal(t, want[i].Mark, got[i].Mark, "step %d: %+v", step, request)
			require.Equal(t, want[i].Blocker, got[i].Blocker, "step %d: %+v", step, request)
		}
	}
}

func TestBatchLeavesTheHighestTokenOfABucket(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.votes(acquire("{same}a", 5), acquire("{same}b", 9), acquire("{same}c", 7))
	require.EqualValues(t, 9, d.votes(acquire("{same}d", 1))[0].Mark)
}

func TestReusedReportHidesNothingFromTheNextBatch(t *testing.T) {
	t.Parallel()
	for event, happen := range map[string]func(*testrig.Server){
		"flush":             func(s *testrig.Server) { s.Do("FLUSHALL") },
		"restart with data": (*testrig.Server).Restart,
		"eviction": func(s *testrig.Server) {
			s.Do("CONFIG", "SET", "maxmemory-policy", "volatile-random")
			s.Do("CONFIG", "SET", "maxmemory", "1")
			s.Do("CONFIG", "SET", "maxmemory", "0")
		},
	} {
		t.Run(event, func(t *testing.T) {
			eachShortcut(t, drive, func(t *testing.T, d driven) {
				d.votes(acquire("a", 1))
				require.Positive(t, d.votes(acquire("b", 2))[0].Evidence.Age)
				require.Contains(t, d.server.Info("cmdstat_hgetall"), "calls=1,", "the second report was reused")
				happen(d.server)
				require.Zero(t, d.votes(acquire("c", 3))[0].Evidence.Age)
			})
		})
	}
}

func TestReusedReportHidesNoLossOfAClustersRecord(t *testing.T) {
	t.Parallel()
	eachShortcut(t, driveCluster, func(t *testing.T, d driven) {
		d.votes(acquire("a", 1))
		require.Positive(t, d.votes(acquire("b", 2))[0].Evidence.Age+epochReuse)
		d.server.Do("DEL", d.cluster.record(d.lane))
		require.Zero(t, d.votes(acquire("c", 3))[0].Evidence.Age+epochReuse)
	})
}

func TestContentionCostsOnlyOneSecondRoundTrip(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.votes(acquire("a", 1))
	d.votes(acquire("b", 2)) // loads solo.lua
	d.server.Do("CONFIG", "RESETSTAT")
	for token := range 10 {
		d.server.Do("HSET", d.keys.record(noSlot), "seen", token) // a new report is no reason to try again
		require.Equal(t, quorum.Refused, d.votes(acquire("a", 3+token))[0].Answer)
	}
	require.Contains(t, d.server.Info("cmdstat_evalsha"), "calls=11,")
}

func TestShortcutDoesNotPassAMovedSlotOffAsSettled(t *testing.T) {
	t.Parallel()
	eachShortcut(t, driveCluster, func(t *testing.T, d driven) {
		d.votes(acquire("a", 1))
		d.server.Do("HSET", d.keys.marks(d.slot), "since", 1)
		d.server.Do("CONFIG", "RESETSTAT")
		require.Greater(t, d.votes(acquire("b", 2))[0].Settled, time.Hour)
		require.Contains(t, d.server.Info("cmdstat_hmget"), "calls=1,", "the shortcut served it")
		d.server.Do("HSET", d.keys.marks(d.slot), "home", "another server's record")
		require.Zero(t, d.votes(acquire("c", 3))[0].Settled)
	})
}

func TestShortcutAsksWhereASlotHasGone(t *testing.T) {
	t.Parallel()
	for verb, request := range map[string]quorum.Request{"acquire": acquire("b", 2), "release": release("a", 1)} {
		t.Run(verb, func(t *testing.T) {
			eachShortcut(t, driveCluster, func(t *testing.T, d driven) {
				d.votes(acquire("a", 1))
				d.server.Do("CLUSTER", "DELSLOTS", d.slot)
				d.Rules.Start([]quorum.Voter{d}, request)
				require.NoError(t, d.sendQueued())

				again := d.take(nil, maxBatch)
				require.Len(t, again, 1)
				require.True(t, again[0].alone, "only a declared key is redirected")
			})
		})
	}
}

// An impatientProxy lets a script run, and answers it with an error.
type impatientProxy struct{ Conn }

func (p impatientProxy) Run(ctx context.Context, scripts []Script) {
	p.Conn.Run(ctx, scripts)
	scripts[0].Reply, scripts[0].Err = nil, ServerError("ERR upstream timed out")
}

// A second release would find no key, and report the lock as lost.
func TestReleaseThatMayHaveRunIsNotRepeatedForItsVote(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.votes(acquire("a", 1))
	d.votes(acquire("b", 2)) // loads solo.lua
	d.server.Do("CONFIG", "RESETSTAT")
	d.conn = impatientProxy{d.conn}

	d.Rules.Start([]quorum.Voter{d}, release("a", 1))
	require.ErrorContains(t, d.sendQueued(), "upstream timed out")
	require.Contains(t, d.server.Info("cmdstat_evalsha"), "calls=1,")
}
