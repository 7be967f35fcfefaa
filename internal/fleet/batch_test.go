//go:build unix

package fleet

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/cluster"
	"github.com/redlock/redlock/internal/lane"
	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/internal/store"
	"github.com/redlock/redlock/internal/test/testrig"
	"github.com/redlock/redlock/quorum"
)

// A driven server has no goroutine, so the test decides what makes a batch.
type driven struct {
	*server
	t     *testing.T
	redis *testrig.Server
	slot  int
}

func (d driven) Ask(call *round.Call) error { return d.lane.Push(job{call: call, slot: d.slot}) }

func drive(t *testing.T) driven { return driveOn(t, testrig.StartServer(t)) }

// driveCluster returns the lane to a cluster's only master, with one slot as its voter.
func driveCluster(t *testing.T) driven {
	d := driveOn(t, testrig.StartCluster(t, 1, 0).Masters()[0])
	d.slot, d.codec.Spread, d.codec.Clustered, d.cluster = 7, true, true, &topology{config: d.Config}
	v := &view{records: map[string]string{d.addr: d.codec.Record(0)}}
	v.bySlot[d.slot] = d.server
	d.cluster.view.Store(v)
	return d
}

func driveOn(t *testing.T, server *testrig.Server) driven {
	began := clock.Now() // time stands still, so that a slow machine reuses the same reports
	config := &Config{
		Prefix: "lock:", Lease: time.Minute, Rules: quorum.Rules{Floor: time.Hour, Tolerance: time.Hour},
		Logger: slog.New(slog.DiscardHandler), Now: func() clock.Instant { return began }, Wake: func(string, string) {}, Changed: func(string, string) {},
		Limits: &store.Limits{}, Forgot: func() {}, Lacking: func(string) {},
	}
	config.Claiming.Store(true)
	l := newServer(config, store.Layout{Prefix: config.Prefix}, Dial(config, server.Client(), 0), membership{voters: 3})
	t.Cleanup(l.link.line.Close)
	t.Cleanup(l.listener.stop)
	return driven{server: l, t: t, redis: server, slot: store.NoSlot}
}

func (d driven) votes(requests ...quorum.Request) (votes []quorum.Vote) {
	var rounds []*round.Round
	for _, request := range requests {
		rounds = append(rounds, round.Start(d.Rules, []round.Voter{d}, request))
	}
	require.NoError(d.t, d.sendQueued())
	for _, asking := range rounds {
		_, tally := asking.Wait(d.t.Context(), round.Limits{Timeout: time.Second})
		votes = append(votes, tally.Votes[0])
	}
	return votes
}

func (d driven) sendQueued() error {
	return d.send(d.lane.Take(nil, lane.MaxBatch))
}

var marks = "lock:__redlock__{" + cluster.Tag(7) + "}:marks"

func owner(token int) string { return fmt.Sprintf("%016d@host:1:id.1", token) }

func acquire(name string, token int) quorum.Request {
	return quorum.Request{Verb: quorum.Acquire, Name: name, Owner: owner(token), TTL: time.Minute}
}

func release(name string, token int) quorum.Request {
	return quorum.Request{Verb: quorum.Release, Name: name, Owner: owner(token)}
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
			t.Parallel()
			d := drive(t)
			d.votes(acquire("a", 1))
			before := d.votes(acquire("b", 2))[0].Evidence
			require.Contains(t, d.redis.Info("cmdstat_hgetall"), "calls=1,", "the second report was reused")
			happen(d.redis)
			require.NotEqual(t, before.Life, d.votes(acquire("c", 3))[0].Evidence.Life)
		})
	}
}

func TestReusedReportHidesNoLossOfTheLedger(t *testing.T) {
	t.Parallel()
	d := driveOn(t, testrig.StartServer(t, testrig.Config("maxmemory 64mb", "maxmemory-policy allkeys-lru")))
	require.Equal(t, quorum.Forever, d.votes(acquire("a", 1))[0].Evidence.SinceForgot)
	d.redis.Do("DEL", d.codec.Record(store.NoSlot)+":ledger")
	require.Zero(t, d.votes(acquire("b", 2))[0].Evidence.SinceForgot)
}

func TestReusedReportHidesNoLossOfAClustersRecord(t *testing.T) {
	t.Parallel()
	d := driveCluster(t)
	d.votes(acquire("a", 1))
	require.Positive(t, d.votes(acquire("b", 2))[0].Evidence.Age+store.EpochReuse)
	d.redis.Do("DEL", d.cluster.record(d.server))
	require.Zero(t, d.votes(acquire("c", 3))[0].Evidence.Age+store.EpochReuse)
}

func TestMovedSlotIsNotSettled(t *testing.T) {
	t.Parallel()
	d := driveCluster(t)
	d.votes(acquire("a", 1))
	d.redis.Do("HSET", marks, "since", 1)
	require.Greater(t, d.votes(acquire("b", 2))[0].Settled, time.Hour)
	d.redis.Do("HSET", marks, "home", "another server's record")
	require.Zero(t, d.votes(acquire("c", 3))[0].Settled)
}

func TestBatchAsksWhereASlotHasGone(t *testing.T) {
	t.Parallel()
	for verb, request := range map[string]quorum.Request{"acquire": acquire("b", 2), "release": release("a", 1)} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			d := driveCluster(t)
			d.votes(acquire("a", 1))
			d.redis.Do("CLUSTER", "DELSLOTS", d.slot)
			round.Start(d.Rules, []round.Voter{d}, request)
			require.NoError(t, d.sendQueued())

			again := d.lane.Take(nil, lane.MaxBatch)
			require.Len(t, again, 1)
			require.True(t, again[0].alone, "only a declared key is redirected")
		})
	}
}

func TestStepBackLeavesNoLossInTheFuture(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.votes(acquire("a", 1))
	d.redis.Do("HSET", d.codec.Record(store.NoSlot), "lost", time.Now().Add(time.Hour).UnixMicro(), "seen", 1)
	require.Zero(t, d.votes(acquire("b", 2))[0].Evidence.SinceForgot)
}

// A proxy that routes by the first key would send both to one shard.
func TestLocksThatMayBeOnDifferentShardsShareNoCall(t *testing.T) {
	t.Parallel()
	d := drive(t)
	d.codec.Limit(store.Limits{Span: store.OneLock})
	d.encode([]job{{call: &round.Call{Request: new(acquire("a", 1))}, slot: store.NoSlot}, {call: &round.Call{Request: new(acquire("b", 2))}, slot: store.NoSlot}})
	require.Len(t, d.batch.scripts, 2)
}
