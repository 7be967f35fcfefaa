//go:build unix

package faults

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/locktest"
	"github.com/redlock/redlock/internal/testrig"
)

func TestClusterFailoverThatLosesTheLockGivesNoSecondHolder(t *testing.T) {
	s := in(t, locktest.Cluster)
	s.lease = slowLease
	master := s.server(0)
	replica := s.Cluster.AddReplica(master)
	s.age()
	master.StopReplication()
	holder := s.holdBarely()
	master.Kill()
	s.promote(master, replica)
	require.False(t, s.voters[0].Exists())
	s.excludes(holder, recorded)
}

func TestFailoverOfSinglesSlotGivesNoSecondHolder(t *testing.T) {
	s := in(t, locktest.Cluster)
	s.lease = slowLease
	single := func(link *testrig.Link) *redlock.Locker { return s.lockerOn(redlock.Single(s.Cluster.Client(link))) }
	master := s.Cluster.MasterOf(s.Cluster.Slot("lock:" + name))
	replica := s.Cluster.AddReplica(master)

	link := s.without()
	locks := single(link)
	// This leaves a record for the replica to inherit.
	require.NoError(t, s.lock(locks).Unlock(t.Context()))
	master.StopReplication()
	holder := s.lock(locks)
	link.Refuse()
	master.Kill()
	s.promote(master, replica)

	rival := single(s.without())
	require.Regexp(t, recorded, s.refuses(holder, rival).Error())
	s.succeeds(holder, rival)
}

func TestFrozenMasterThatWakesGivesNoSecondHolder(t *testing.T) {
	s := in(t, locktest.Cluster, testrig.NodeTimeout(patience))
	old := s.server(0)
	replica := s.Cluster.AddReplica(old)
	staleMap, err := old.Client().ClusterSlots(t.Context()).Result()
	require.NoError(t, err)
	first := s.locker(s.without())
	s.touch(first)
	require.NoError(t, first.Close())
	old.StopReplication()

	// A woken master grants until its peers' news reaches it, within milliseconds.
	// One that does not know them stays in that state.
	for _, peer := range []*testrig.Server{s.server(1), s.server(2)} {
		old.Do("CLUSTER", "FORGET", peer.Do("CLUSTER", "MYID").Val())
	}
	old.Do("CLUSTER", "FORGET", replica.Do("CLUSTER", "MYID").Val())
	old.Freeze()
	s.promote(old, replica)
	s.age()
	holder := s.holdBarely()
	old.Thaw()

	stale := redis.NewClusterClient(&redis.ClusterOptions{
		Dialer:       s.without(1).Dial,
		ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { return staleMap, nil },
	})
	t.Cleanup(func() { _ = stale.Close() })
	rival := s.lockerOn(redlock.Cluster(stale))
	require.ErrorContains(t, s.refuses(holder, rival), old.Addr()+": unproven: its cluster epoch is behind")
	require.NoError(t, rival.Close())
	old.Kill()
	s.succeeds(holder, s.locker(s.without()))
}

func TestMigrationDoesNotPassALossOffAsTrusted(t *testing.T) {
	t.Parallel()
	for loss, inject := range map[string]func(*scene){
		"flush":    func(s *scene) { s.flush(0) },
		"eviction": func(s *scene) { s.evict(0, "volatile-lru") }, // the slot's marks survive it
	} {
		t.Run(loss, func(t *testing.T) {
			s := in(t, locktest.Cluster)
			s.age()
			holder := s.holdBarely()
			inject(s)
			// Both servers that the rival can win on have kept their data.
			s.move(0, s.server(1))
			rival := s.locker(s.without())
			require.ErrorIs(t, s.refuses(holder, rival), redlock.ErrHeld)
			s.succeeds(holder, rival)
		})
	}
}

func TestLockNeverRestsOnOneServerWithTwoVoters(t *testing.T) {
	s := in(t, locktest.Cluster)
	s.move(0, s.server(1))
	s.age()
	_, err := s.locker(s.without(2)).TryLock(t.Context(), name)
	require.ErrorIs(t, err, redlock.ErrNoQuorum)

	link := s.without()
	holder := s.lock(s.locker(link))
	link.Refuse()
	s.flush(1)
	require.Equal(t, 1, s.copies())
	rival := s.locker(s.without())
	require.ErrorIs(t, s.refuses(holder, rival), redlock.ErrHeld)
	s.succeeds(holder, rival)
}

func TestHolderKeepsItsLockWhileASlotIsHalfMigrated(t *testing.T) {
	s := in(t, locktest.Cluster)
	s.age()
	holder := s.lock(s.locker(s.without()))
	s.awaitCopies(3)
	migration := s.Cluster.BeginMigration(s.Cluster.Slot(s.voters[0].Key), s.server(1))
	migration.MoveKeys(s.voters[0].Key)
	time.Sleep(s.lease)

	rival := s.locker(s.without())
	require.ErrorIs(t, s.refuses(holder, rival), redlock.ErrHeld)
	require.NoError(t, holder.Unlock(t.Context()))
	require.Greater(t, s.lock(rival).Token(), holder.Token())
}
