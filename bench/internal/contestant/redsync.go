package contestant

import (
	"context"
	"math"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"

	"github.com/redlock/redlock/bench/internal/fleet"
)

func openRedsync(via transport, failFast bool) func(Setup) (Locker, error) {
	return func(s Setup) (Locker, error) {
		clients := s.Site.Clients(s.tuning())
		var pools []redsyncredis.Pool
		for _, client := range clients {
			sender, err := via(client)
			if err != nil {
				fleet.CloseAll(clients)
				return nil, err
			}
			pools = append(pools, goredis.NewPool(sender))
		}
		options := []redsync.Option{redsync.WithExpiry(Lease), redsync.WithTries(math.MaxInt), redsync.WithFailFast(failFast)}
		return &redsyncLocker{redsync.New(pools...), options, s.Prefix, clients}, nil
	}
}

type redsyncLocker struct {
	locks   *redsync.Redsync
	options []redsync.Option
	prefix  string
	clients []redis.UniversalClient
}

func (l *redsyncLocker) Lock(ctx context.Context, name string) (Lock, error) {
	mutex := l.locks.NewMutex(l.prefix+name, l.options...)
	return redsyncLock{mutex}, mutex.LockContext(ctx)
}

func (l *redsyncLocker) TryLock(ctx context.Context, name string) (Lock, error) {
	mutex := l.locks.NewMutex(l.prefix+name, l.options...)
	return redsyncLock{mutex}, mutex.TryLockContext(ctx)
}

func (l *redsyncLocker) Close() { fleet.CloseAll(l.clients) }

type redsyncLock struct{ mutex *redsync.Mutex }

func (redsyncLock) Lost() bool { return false }

func (l redsyncLock) Unlock(ctx context.Context) error {
	_, err := l.mutex.UnlockContext(ctx)
	return err
}
