// Package redlockcron makes a gocron job run once per tick, however many
// processes schedule it.
//
//	locker, err := redlockcron.New(locks, 30*time.Second)
//	...
//	scheduler, err := gocron.NewScheduler(gocron.WithDistributedLocker(locker))
package redlockcron

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/redlock/redlock"
)

// New returns a locker that holds a job's name while the job runs, and for
// atLeast from its start: see [redlock.HoldAtLeast]. Make that longer than the
// processes' timers can differ, and shorter than the job's period less that
// difference.
//
// A process that finds the name taken skips the tick, and gocron's
// AfterLockError gets [redlock.ErrHeld]. gocron cannot tell a running job that
// its lock is lost.
func New(locks *redlock.Locker, atLeast time.Duration) (gocron.Locker, error) {
	switch {
	case locks == nil:
		return nil, errors.New("redlockcron: the Locker is nil")
	case atLeast <= 0:
		return nil, fmt.Errorf("redlockcron: a job's name is held for a positive duration, not %s", atLeast)
	}
	return locker{locks, atLeast}, nil
}

type locker struct {
	locks   *redlock.Locker
	atLeast time.Duration
}

func (l locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	lock, err := l.locks.TryLock(ctx, job, redlock.HoldAtLeast(l.atLeast))
	if err != nil {
		return nil, err
	}
	return lock, nil
}
