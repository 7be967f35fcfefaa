//go:build unix

package faults

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/test/locktest"
)

const kept = "lock:__redlock__:kept"

// runJob keeps the name for an hour, in a process that then ends.
func (s *scene) runJob(locks *redlock.Locker, name string, options ...redlock.CallOption) {
	s.t.Helper()
	options = append(options, redlock.WaitAtMost(patience), redlock.HoldAtLeast(time.Hour))
	require.NoError(s.t, locks.Do(s.t.Context(), name, func(context.Context) error { return nil }, options...))
	require.NoError(s.t, locks.Close())
}

// rollingFlush empties one voter after another, each once a bystander trusts the last again.
func (s *scene) rollingFlush() {
	s.t.Helper()
	bystander := s.locker(s.without())
	trusted := func() bool {
		servers, _ := bystander.Health(s.t.Context())
		for _, server := range servers {
			if server.State != "trusted" {
				return false
			}
		}
		return len(servers) > 0
	}
	s.each(func(i int) {
		require.Eventually(s.t, trusted, patience, 10*poll)
		s.flush(i)
	})
	require.Eventually(s.t, trusted, patience, 10*poll)
	require.NoError(s.t, bystander.Close())
}

func TestHoldAtLeastOutlastsTheLossOfEachVoterInTurn(t *testing.T) {
	inQuorums(t, func(t *testing.T, s *scene) {
		s.lease = locktest.Lease
		for shape, options := range shapes {
			s.runJob(s.locker(s.without()), shape, options.holder...)
		}
		s.rollingFlush()
		late := s.locker(s.without())
		for shape, options := range shapes {
			_, err := late.TryLock(t.Context(), shape, options.rival...)
			require.ErrorIs(t, err, redlock.ErrHeld, shape)
		}
	})
}

// Both records are old enough, but no client has stayed to copy anything.
func TestVoterIsNotTrustedUntilItHasTheLongHolds(t *testing.T) {
	s := in(t, locktest.Masters)
	s.lease = slowLease
	s.runJob(s.locker(s.without()), name)
	s.flush(0, 1)
	for _, voter := range []int{0, 1} {
		passerby := s.lockerOn(redlock.Single(s.server(voter).Client()))
		_, err := passerby.Inspect(t.Context(), "another")
		require.NoError(t, err)
		require.NoError(t, passerby.Close())
		s.server(voter).Do("HDEL", record, "copied")
	}
	time.Sleep(s.lease)

	slow := s.without()
	// First contact takes many round trips, and the copy waits for a voter for a lease at most.
	slow.To(s.server(2).Addr()).Delay(150 * time.Millisecond)
	_, err := s.locker(slow).TryLock(t.Context(), name)
	require.Error(t, err, "the job ran again")
}

func TestLongHoldTakesAVoterThatARivalsBidHad(t *testing.T) {
	s := in(t, locktest.Masters)
	s.age()
	s.server(2).Do("SET", s.voters[2].Key, "a rival's bid", "EX", 3600)
	s.runJob(s.locker(s.without()), name)
	s.server(2).Do("DEL", s.voters[2].Key)
	s.server(1).Do("DEL", s.voters[1].Key, kept)

	_, err := s.locker(s.without(0)).TryLock(t.Context(), name)
	require.ErrorIs(t, err, redlock.ErrHeld)
}

func TestLongHoldReachesAVoterThatWasAway(t *testing.T) {
	s := in(t, locktest.Masters)
	s.age()
	link := s.without()
	locks := s.locker(link)
	s.touch(locks)
	link.To(s.server(2).Addr()).Refuse()
	require.NoError(t, s.lock(locks, redlock.HoldAtLeast(time.Hour)).Unlock(t.Context()))
	require.False(t, s.voters[2].Exists())
	link.Heal()
	s.awaitCopies(3)
}

func TestForcedLongHoldIsNotCopiedBack(t *testing.T) {
	s := in(t, locktest.Masters)
	s.lease = locktest.Lease
	s.runJob(s.locker(s.without()), name)
	operator := s.locker(s.without(2))
	_, err := operator.ForceRelease(t.Context(), name)
	require.NoError(t, err)
	require.NoError(t, operator.Close())

	s.rollingFlush()
	_, err = s.locker(s.without()).TryLock(t.Context(), name)
	require.NoError(t, err)
}

func TestLongHoldOfAFailedCallDoesNotStand(t *testing.T) {
	s := in(t, locktest.Single)
	link := s.without()
	locks := s.locker(link)
	s.touch(locks)
	link.Carrying("keep").HoldReplies()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && s.server(0).Try("EXISTS", kept).Val() != int64(1) {
			time.Sleep(poll)
		}
		cancel()
	}()
	_, err := locks.Lock(ctx, name, redlock.HoldAtLeast(time.Hour))
	require.ErrorContains(t, err, "HoldAtLeast was not recorded")
	link.Heal()
	_, err = s.locker(s.without()).Lock(t.Context(), name, redlock.WaitAtMost(3*s.lease))
	require.NoError(t, err)
}

func TestLongHoldThatArrivesAfterItsCallFailedDoesNotStand(t *testing.T) {
	s := in(t, locktest.Single)
	link := s.without()
	locks := s.locker(link)
	s.touch(locks)
	link.Carrying("keep").HoldRequests()
	_, err := locks.Lock(t.Context(), name, redlock.HoldAtLeast(time.Hour))
	require.ErrorContains(t, err, "HoldAtLeast was not recorded")
	s.awaitCopies(0) // the release has overtaken it, on a new connection
	require.NoError(t, locks.Close())

	before := s.scriptCalls(0)
	link.Heal()
	require.Eventually(t, func() bool { return s.scriptCalls(0) != before }, patience, poll)
	_, err = s.locker(s.without()).Lock(t.Context(), name, redlock.WaitAtMost(3*s.lease))
	require.NoError(t, err)
}

func TestRunningLockerPutsBackItsLongHoldWhenEveryVoterLosesIt(t *testing.T) {
	inModes(t, func(t *testing.T, s *scene) {
		s.distant = true
		require.NoError(t, s.lock(s.locker(s.without()), redlock.HoldAtLeast(time.Hour)).Unlock(t.Context()))
		s.each(func(i int) { s.flush(i) })
		_, err := s.locker(s.without()).Lock(t.Context(), name, redlock.WaitAtMost(s.lease*3/2))
		require.ErrorIs(t, err, redlock.ErrHeld)
	})
}

func TestLockerDoesNotPutBackWhatItForced(t *testing.T) {
	s := in(t, locktest.Single)
	locks := s.locker(s.without())
	require.NoError(t, s.lock(locks, redlock.HoldAtLeast(time.Hour)).Unlock(t.Context()))
	_, err := locks.ForceRelease(t.Context(), name)
	require.NoError(t, err)
	s.flush(0)
	s.lock(locks)
}
