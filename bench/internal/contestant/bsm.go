package contestant

import (
	"context"
	"errors"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
)

func openBSM(via transport) func(Setup) (Locker, error) {
	return func(s Setup) (Locker, error) {
		client := s.Site.Clients(s.tuning())[0]
		sender, err := via(client)
		if err != nil {
			return nil, errors.Join(err, client.Close())
		}
		waiting := &redislock.Options{RetryStrategy: redislock.LinearBackoff(10 * time.Millisecond)}
		return &bsmLocker{redislock.New(sender), waiting, s.Prefix, client}, nil
	}
}

type bsmLocker struct {
	locks   *redislock.Client
	waiting *redislock.Options
	prefix  string
	client  redis.UniversalClient
}

func (l *bsmLocker) Lock(ctx context.Context, name string) (Lock, error) {
	lock, err := l.locks.Obtain(ctx, l.prefix+name, Lease, l.waiting)
	return bsmLock{lock}, err
}

func (l *bsmLocker) TryLock(ctx context.Context, name string) (Lock, error) {
	lock, err := l.locks.Obtain(ctx, l.prefix+name, Lease, nil)
	return bsmLock{lock}, err
}

func (l *bsmLocker) Close() { _ = l.client.Close() }

type bsmLock struct{ lock *redislock.Lock }

func (bsmLock) Lost() bool { return false }

func (l bsmLock) Unlock(ctx context.Context) error { return l.lock.Release(ctx) }
