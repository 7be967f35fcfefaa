package contestant

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redlock/redlock/bench/internal/fleet"
)

var (
	errTaken    = errors.New("the name is taken")
	deleteIfOwn = redis.NewScript(`if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`)
)

// setNXLocker is the lock that people write themselves.
type setNXLocker struct {
	client redis.UniversalClient
	prefix string
}

func openSetNX(s Setup) (Locker, error) {
	return &setNXLocker{s.Site.Clients(s.tuning())[0], s.Prefix}, nil
}

func (l *setNXLocker) Lock(ctx context.Context, name string) (Lock, error) {
	for {
		lock, err := l.TryLock(ctx, name)
		if !errors.Is(err, errTaken) {
			return lock, err
		}
		if err := fleet.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (l *setNXLocker) TryLock(ctx context.Context, name string) (Lock, error) {
	lock := &setNXLock{l.client, l.prefix + name, rand.Text()}
	err := l.client.Do(ctx, "SET", lock.key, lock.owner, "NX", "PX", Lease.Milliseconds()).Err()
	if errors.Is(err, redis.Nil) {
		return nil, errTaken
	}
	return lock, err
}

func (l *setNXLocker) Close() { _ = l.client.Close() }

type setNXLock struct {
	client     redis.UniversalClient
	key, owner string
}

func (*setNXLock) Lost() bool { return false }

func (l *setNXLock) Unlock(ctx context.Context) error {
	return deleteIfOwn.Run(ctx, l.client, []string{l.key}, l.owner).Err()
}
