//go:build unix

package node

import (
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
}

func drive(t *testing.T) driven {
	server := testrig.StartServer(t)
	config := &Config{
		Prefix: "lock:", Lease: time.Minute, Rules: quorum.Rules{Floor: time.Hour, Tolerance: time.Second},
		Logger: slog.New(slog.DiscardHandler), Now: clock.Now, Wake: func(string, string) {}, Changed: func(string, string) {},
	}
	l := newLane(config, layout{prefix: config.Prefix}, server.Addr(), goRedis{server.Client()}, 3)
	t.Cleanup(l.listener.stop)
	return driven{l, t, server}
}

func (d driven) votes(requests ...quorum.Request) (votes []quorum.Vote) {
	var rounds []*quorum.Round
	for _, request := range requests {
		rounds = append(rounds, d.Rules.Start([]quorum.Voter{d.lane}, request))
	}
	require.NoError(d.t, d.send(d.take(nil, maxBatch)))
	for _, round := range rounds {
		_, tally := round.Wait(d.t.Context(), quorum.Limits{Timeout: time.Second})
		votes = append(votes, tally.Votes[0])
	}
	return votes
}

func owner(token int) string { return fmt.Sprintf("%016d@host:1:id.1", token) }

func acquire(name string, token int) quorum.Request {
	return quorum.Request{Verb: quorum.Acquire, Name: name, Owner: owner(token), TTL: time.Minute}
}

func TestShortcutsVoteAsTheVerbsDo(t *testing.T) {
	quick, general := drive(t), drive(t)
	general.slotwise = true // takes no shortcut
	for _, d := range []driven{quick, general} {
		d.server.Do("RPUSH", "lock:0", "data")
	}

	random := rand.New(rand.NewPCG(1, 2))
	var bids []quorum.Request
	for step := range 400 {
		var batch []quorum.Request
		releasing, waiting := len(bids) > 0 && random.IntN(2) == 0, random.IntN(5) == 0
		for _, name := range random.Perm(12)[:1+random.IntN(6)] {
			// Tokens mostly rise.
			request := acquire(strconv.Itoa(name), 100*step+random.IntN(1000))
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
		got, want := quick.votes(batch...), general.votes(batch...)
		for i, request := range batch {
			require.Equal(t, want[i].Answer, got[i].Answer, "step %d: %+v", step, request)
			require.Equal(t, want[i].Mark, got[i].Mark, "step %d: %+v", step, request)
			require.Equal(t, want[i].Blocker, got[i].Blocker, "step %d: %+v", step, request)
		}
	}
}

func TestBatchLeavesTheHighestTokenOfABucket(t *testing.T) {
	d := drive(t)
	d.votes(acquire("{same}a", 5), acquire("{same}b", 9), acquire("{same}c", 7))
	require.EqualValues(t, 9, d.votes(acquire("{same}d", 1))[0].Mark)
}

func TestReusedReportHidesNothingFromTheNextBatch(t *testing.T) {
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
			d := drive(t)
			d.votes(acquire("a", 1))
			before := d.votes(acquire("b", 2))[0].Evidence
			require.Positive(t, before.Age)
			require.Contains(t, d.server.Info("cmdstat_hgetall"), "calls=1,", "the second report was reused")
			happen(d.server)
			require.Zero(t, d.votes(acquire("c", 3))[0].Evidence.Age)
		})
	}
}
