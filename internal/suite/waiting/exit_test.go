//go:build unix

package waiting_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/cluster"
	"github.com/redlock/redlock/internal/locktest"
	"github.com/redlock/redlock/internal/suite/waiting/waittest"
	"github.com/redlock/redlock/internal/testrig"
)

// A scheduled job often exits as soon as its call returns, without Close. On a
// cold start, a key that it left on one voter would keep the name from everybody.

func TestFailedTryOnAColdStartLeavesNoKeyBehind(t *testing.T) {
	locktest.EachQuorum(t, func(t *testing.T, d *locktest.Deployment) {
		voters, link := d.Voters(name), testrig.NewLink(t)
		locks := coldLocker(t, d.Mode(link), patient)
		waittest.Unlock(t, waittest.Take(t, locks, "connect"))
		for _, voter := range voters[:2] {
			voter.Server.Do("SET", voter.Key, "rival", "PX", time.Hour.Milliseconds())
		}
		link.DelayReplies(50 * time.Millisecond)
		link.To(voters[2].Server.Addr()).DelayReplies(300 * time.Millisecond)

		_, err := locks.TryLock(t.Context(), name)
		require.ErrorIs(t, err, redlock.ErrHeld)
		require.False(t, voters[2].Exists())
	})
}

func TestEarlierBidOfAFailedTryLeavesNoKeyBehind(t *testing.T) {
	t.Parallel()
	d, link := locktest.Start(t, locktest.Masters), testrig.NewLink(t)
	voters := d.Voters(name)
	locks := coldLocker(t, d.Mode(link), patient)
	waittest.Unlock(t, waittest.Take(t, locks, "connect"))
	for i, voter := range voters[:2] { // two rivals, so the vote stays split
		voter.Server.Do("SET", voter.Key, i, "PX", time.Hour.Milliseconds())
	}
	link.DelayReplies(10 * time.Millisecond)
	link.To(voters[2].Server.Addr()).DelayReplies(time.Second) // longer than all the bids take

	_, err := locks.TryLock(t.Context(), name)
	require.ErrorIs(t, err, redlock.ErrHeld)
	require.False(t, voters[2].Exists())
}

func TestUnlockOnAColdStartLeavesNoKeyBehind(t *testing.T) {
	locktest.EachQuorum(t, func(t *testing.T, d *locktest.Deployment) {
		slow, link := d.Voters(name)[2], testrig.NewLink(t)
		lock := waittest.Take(t, coldLocker(t, d.Mode(link), patient), name)
		link.To(slow.Server.Addr()).DelayRequests(300 * time.Millisecond)

		waittest.Unlock(t, lock)
		require.False(t, slow.Exists())
	})
}

func TestUnlockJustAfterARebalanceLeavesNoKeyBehind(t *testing.T) {
	t.Parallel()
	d, link := locktest.Start(t, locktest.Cluster), testrig.NewLink(t)
	d.Age(patient)
	voters, slots := d.Voters(name), cluster.Place(name, 3)
	d.Cluster.MoveSlots(voters[1].Server, slots[0])
	d.Cluster.MoveSlots(voters[0].Server, slots[1])
	lock := waittest.Take(t, d.LockerVia(link, patient), name)
	link.To(voters[2].Server.Addr()).DelayRequests(300 * time.Millisecond)

	waittest.Unlock(t, lock)
	require.False(t, voters[2].Exists())
}

// A job that was interrupted unlocks with a context that has ended.
func TestInterruptedUnlockOnAColdStartStillWaitsForTheLastVoter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		servers, mode := inMemory()
		lock := waittest.Take(t, coldLocker(t, mode), name)
		servers[2].delay.Store(int64(100 * time.Millisecond))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()

		require.NoError(t, lock.Unlock(ctx))
		require.NotContains(t, servers[2].Keys(), "lock:"+name)
	})
}

func TestReleaseThatFailedGoesAheadOfTheNextTry(t *testing.T) {
	t.Parallel()
	d, link := locktest.Start(t, locktest.Single), testrig.NewLink(t)
	locks := coldLocker(t, d.Mode(link), redlock.WithLease(time.Minute))
	lock := waittest.Take(t, locks, name)
	link.DropRequests()
	require.ErrorIs(t, lock.Unlock(t.Context()), redlock.ErrNoQuorum)
	link.Heal()

	_, err := locks.TryLock(t.Context(), name)
	require.NoError(t, err, "its own last key is no rival")
}
