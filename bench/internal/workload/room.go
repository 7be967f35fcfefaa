package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redlock/redlock/bench/internal/contestant"
)

// A room is the critical section of one name. It sees who is inside, and how long it stands empty.
type room struct {
	name string

	mu         sync.Mutex
	inside     []*contestant.Lock
	emptySince time.Time
	longestGap time.Duration
}

func newRoom(name string) *room { return &room{name: name, emptySince: time.Now()} }

// enter admits a holder, and reports whether another is inside who has not been told to stop.
func (r *room) enter(lock *contestant.Lock) (double bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.longestGap = r.gapLocked()
	double = slices.ContainsFunc(r.inside, func(other *contestant.Lock) bool { return !(*other).Lost() })
	r.inside = append(r.inside, lock)
	return double
}

func (r *room) leave(lock *contestant.Lock) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inside = slices.DeleteFunc(r.inside, func(other *contestant.Lock) bool { return other == lock })
	r.emptySince = time.Now()
}

// gap returns the longest time without a holder, the present one included.
func (r *room) gap() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.gapLocked()
}

func (r *room) gapLocked() time.Duration {
	if len(r.inside) > 0 {
		return r.longestGap
	}
	return max(r.longestGap, time.Since(r.emptySince))
}

// visit does work in a room under its lock. It returns the wait for the lock, and whether that came.
func (t *Trial) visit(ctx context.Context, locker contestant.Locker, r *room, work func()) (time.Duration, bool) {
	start := time.Now()
	lock, ok := t.acquire(ctx, locker, r.name)
	wait := time.Since(start)
	if !ok {
		return wait, false
	}
	if r.enter(&lock) {
		t.doubles.Add(1)
	}
	work()
	r.leave(&lock)
	t.note(ctx, lock.Unlock(ctx))
	return wait, true
}
