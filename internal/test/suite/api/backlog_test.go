//go:build unix

package api

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/internal/fleet"
	"github.com/redlock/redlock/internal/lane"
	"github.com/redlock/redlock/internal/memredis"
	"github.com/redlock/redlock/internal/modes"
	"github.com/redlock/redlock/internal/store"
)

// A plodder is a server that needs a while to renew each name that begins with "n".
type plodder struct {
	*memredis.Server
	each   time.Duration
	down   atomic.Bool
	resets atomic.Bool  // the next batch of renewals fails
	brief  atomic.Int32 // renewals of names that end in "brief"
}

func newPlodder(each time.Duration) *plodder {
	return &plodder{Server: memredis.New(time.Now), each: each}
}

func (p *plodder) Run(ctx context.Context, scripts []conn.Script) {
	if p.down.Load() || slices.Contains(scripts[0].Args, "renew") && p.resets.Swap(false) {
		for i := range scripts {
			scripts[i].Err = syscall.ECONNREFUSED
		}
		return
	}
	var took time.Duration
	for _, script := range scripts {
		renews := slices.Contains(script.Args, "renew")
		for _, arg := range script.Args {
			if renews && strings.HasSuffix(arg, "brief") {
				p.brief.Add(1)
			}
			if renews && strings.HasPrefix(arg, "lock:n") {
				took += p.each
			}
		}
	}
	time.Sleep(took)
	p.Server.Run(ctx, scripts)
}

func onPlodders(t *testing.T, servers ...*plodder) *redlock.Locker {
	t.Helper()
	var endpoints []fleet.Endpoint
	for i, server := range servers {
		endpoints = append(endpoints, fleet.Endpoint{Addr: strconv.Itoa(i), Conn: server, Distant: true})
	}
	locks, err := redlock.New(modes.Of(func(c *fleet.Config) (fleet.Fleet, error) {
		c.ColdStart, c.Limits = new(time.Duration), &store.Limits{}
		return fleet.Masters(c, endpoints)
	}), redlock.WithLogger(nil))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, locks.Close()) })
	time.Sleep(time.Minute) // so that they are trusted
	return locks
}

// The server needs 5.3 s to renew every lock once, and each lock asks again after 3.3 s.
func TestLocksOutliveABacklogOfRenewals(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		held := make([]*redlock.Lock, 4*lane.MaxBatch)
		locks := onPlodders(t, newPlodder(5300*time.Millisecond/time.Duration(len(held))))
		require.NoError(t, inParallel(len(held), 256, func(i int) (err error) {
			held[i], err = locks.Lock(t.Context(), "n"+strconv.Itoa(i))
			return err
		}))
		brief, err := locks.Lock(t.Context(), "brief", redlock.Lease(6*time.Second))
		require.NoError(t, err)

		time.Sleep(14 * time.Second)
		require.NoError(t, context.Cause(brief.Context()), "its renewals waited behind those with more time")
		require.Zero(t, len(slices.DeleteFunc(held, (*redlock.Lock).Held)), "so many were lost")
	})
}

// With one voter down and one busy, a renewal stays undecided, and a second follows it.
func TestSecondRenewalDoesNotCostTheFirstItsGrants(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		down, quick, busy := newPlodder(0), newPlodder(0), newPlodder(1900*time.Millisecond)
		locks := onPlodders(t, down, quick, busy)
		down.down.Store(true)
		_, err := locks.Lock(t.Context(), "n") // its renewal keeps a voter busy from 3.3 s to 5.2 s
		require.NoError(t, err)
		time.Sleep(1800 * time.Millisecond)
		brief, err := locks.Lock(t.Context(), "brief", redlock.Lease(5*time.Second)) // it asks at 3.5 s and 4.5 s
		require.NoError(t, err)

		time.Sleep(2200 * time.Millisecond)
		quick.down.Store(true)
		time.Sleep(2500 * time.Millisecond) // its bid's validity is over
		require.True(t, brief.Held())
	})
}

func TestNoRenewalFollowsOneThatMostVotersHaveYetToAnswer(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		busy := newPlodder(1200 * time.Millisecond)
		_, err := onPlodders(t, busy).Lock(t.Context(), "n-brief", redlock.Lease(5*time.Second))
		require.NoError(t, err)
		time.Sleep(3 * time.Second) // the first takes from 1.7 s to 2.9 s, and a second would be due at 2.7 s
		require.EqualValues(t, 1, busy.brief.Load())
	})
}

func TestRenewalOnABrokenConnectionIsSentAgainAtOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := newPlodder(0)
		server.resets.Store(true)
		lock, err := onPlodders(t, server).Lock(t.Context(), "brief")
		require.NoError(t, err)
		before := lock.Until()
		time.Sleep(3400 * time.Millisecond)
		require.False(t, server.resets.Load())
		require.True(t, lock.Until().After(before))
	})
}
