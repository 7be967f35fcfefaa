//go:build unix

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/internal/locktest"
	"github.com/redlock/redlock/internal/testrig"
)

// These tests show the limits that docs/guarantees.md admits to.

func TestSingleDoesNotSurviveAnUnwitnessedLoss(t *testing.T) {
	t.Parallel()
	for loss, inject := range map[string]func(*scene){
		"restart": func(s *scene) { s.restart(0) },
		"flush":   func(s *scene) { s.flush(0) },
		"step":    func(s *scene) { s.step(0, time.Hour) },
	} {
		t.Run(loss, func(t *testing.T) {
			s := in(t, locktest.Single, testrig.SteppableClock())
			holder := s.holdBarely()
			inject(s)
			s.admitsSecond(holder, s.without())
		})
	}
}

func TestSingleDoesNotSurviveEviction(t *testing.T) {
	s := in(t, locktest.Single)
	s.lease = slowLease // the rival must come before the first renewal
	holder := s.lock(s.locker(s.without()))
	s.evict(0, "volatile-lru")
	s.admitsSecond(holder, s.without())
	require.ErrorContains(t, s.awaitLoss(holder), "has the name taken")
}

func TestUnwitnessedFlushOfAMajorityIsNotSurvived(t *testing.T) {
	s := in(t, locktest.Masters)
	s.age()
	holder := s.holdBarely()
	s.flush(0, 1)
	s.admitsSecond(holder, s.without())
}

func TestUnwitnessedRestartOfEveryServerIsNotSurvived(t *testing.T) {
	s := in(t, locktest.Masters)
	link := s.without()
	holder := s.lock(s.locker(link))
	link.Refuse()
	s.restart(0, 1, 2)
	s.admitsSecond(holder, s.without())
}

func TestClockStepUndoneBeforeAnyoneLooksIsNotSurvived(t *testing.T) {
	s := in(t, locktest.Masters, testrig.SteppableClock())
	s.age()
	holder := s.holdBarely()
	s.step(0, time.Hour)
	s.step(0, -time.Hour)
	s.admitsSecond(holder, s.without())
}

func TestKeyDeletedByHandIsNotSurvived(t *testing.T) {
	s := in(t, locktest.Masters)
	s.age()
	holder := s.holdBarely()
	s.server(0).Do("DEL", s.voters[0].Key)
	s.admitsSecond(holder, s.without())
}

// As when a master is replaced by its sentinels, but some client still reaches it.
func TestDeposedMasterOutsideAClusterIsNotSurvived(t *testing.T) {
	s := in(t, locktest.Masters)
	s.touch(s.locker(s.without()))
	promoted := s.server(0).StartReplica()
	promoted.Promote()
	current := on(t, locktest.OnServers(t, promoted, s.server(1), s.server(2)))
	current.age()
	s.admitsSecond(current.holdBarely(), s.without())
}

func TestVoterLostInTheFirstLeaseCostsTheLock(t *testing.T) {
	s := in(t, locktest.Masters)
	holder := s.lock(s.locker(s.without()))
	s.server(2).Kill()
	require.Regexp(t, unwatched, s.awaitLoss(holder).Error())
}
