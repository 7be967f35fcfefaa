package redlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

type lockKey struct{}

// Token returns the fencing token of the innermost lock whose context ctx
// descends from, or 0 if there is none.
func Token(ctx context.Context) int64 {
	if lock := innermost(ctx); lock != nil {
		return lock.Token()
	}
	return 0
}

// TokenFor returns the fencing token of the named lock, if ctx descends from
// that lock's context.
func TokenFor(ctx context.Context, name string) (int64, bool) {
	for lock := innermost(ctx); lock != nil; lock = lock.outer {
		if lock.hold.request.Name == name {
			return lock.Token(), true
		}
	}
	return 0, false
}

func innermost(ctx context.Context) *Lock {
	lock, _ := ctx.Value(lockKey{}).(*Lock)
	return lock
}

func (k *Lock) setContext(base context.Context) {
	k.ctx, k.cancel = context.WithCancelCause(context.WithValue(base, lockKey{}, k))
}

// enclosing returns the live holds whose contexts the lock's call descended from.
func (k *Lock) enclosing() (holds []*hold) {
	for o := k.outer; o != nil; o = o.outer {
		if o.hold.live() {
			holds = append(holds, o.hold)
		}
	}
	return holds
}

// follow makes the loss of any enclosing lock end this one too, so that a
// transfer cannot commit holding one account of two.
func (k *Lock) follow(holds []*hold) {
	for _, h := range holds {
		h.mu.Lock()
		cause := h.cause
		if cause == nil {
			if h.followers == nil {
				h.followers = map[*Lock]struct{}{}
			}
			h.followers[k] = struct{}{}
		}
		h.mu.Unlock()
		if cause != nil && !errors.Is(cause, errUnlocked) {
			k.lose(cause)
		}
	}
}

func (k *Lock) unfollow() {
	for o := k.outer; o != nil; o = o.outer {
		o.hold.mu.Lock()
		delete(o.hold.followers, k)
		o.hold.mu.Unlock()
	}
}

func (k *Lock) lose(cause error) {
	if k.parent == nil {
		k.hold.end(cause)
	} else {
		k.cancel(cause)
	}
}

// admit lets inner re-enter this lock, when it is its turn. It leaves inner
// untouched if this lock is over, so that a context that outlived its lock
// acquires afresh.
func (k *Lock) admit(ctx context.Context, inner *Lock, t terms) error {
	h := k.hold
	if !h.live() {
		return nil
	}
	h.mu.Lock()
	if k.open == 0 {
		h.mu.Unlock()
		return nil
	}
	k.open++
	if k.turn == nil {
		k.turn = make(chan struct{}, 1)
	}
	h.mu.Unlock()

	var err error
	switch held := h.request.Shape; {
	case held.Permits != t.shape.Permits:
		err = fmt.Errorf("redlock: %q cannot be re-entered with other Permits than it is held with", h.request.Name)
	case held.Shared && !t.shape.Shared:
		err = fmt.Errorf("redlock: %q cannot be locked for writing inside its own read lock", h.request.Name)
	case !held.Shared:
		err = k.awaitTurn(ctx, t.wait)
	}
	if err == nil && h.live() {
		inner.hold, inner.parent = h, k
		return nil
	}
	if err == nil && !h.request.Shape.Shared {
		<-k.turn // it came after the loss
	}
	if k.leave() {
		h.release()
	}
	return cmp.Or(err, h.ended())
}

// awaitTurn keeps siblings apart: the children of an errgroup would otherwise
// race inside the lock.
func (k *Lock) awaitTurn(ctx context.Context, wait time.Duration) error {
	select {
	case k.turn <- struct{}{}:
		return nil
	default:
	}
	if wait > 0 { // see contender.sleep
		timer := time.NewTimer(wait)
		defer timer.Stop()
		select {
		case k.turn <- struct{}{}:
			return nil
		case <-k.hold.locker.closing:
			return ErrClosed
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	return withContext(ctx, about(ErrHeld, k.hold.request.Name, nil))
}

// leave closes one entry, and reports whether it was the hold's last. A
// re-entry keeps its turn until its own re-entries have left too.
func (k *Lock) leave() (last bool) {
	h := k.hold
	h.mu.Lock()
	defer h.mu.Unlock()
	for k.open--; k.open == 0; k.open-- {
		if k.limit != nil {
			k.limit.Stop()
		}
		if k.parent == nil {
			return true
		}
		if k = k.parent; !h.request.Shape.Shared {
			<-k.turn
		}
	}
	return false
}

// endAfter limits a re-entry to d from now.
func (k *Lock) endAfter(d time.Duration) {
	k.hold.mu.Lock()
	defer k.hold.mu.Unlock()
	k.until = time.Now().Add(d)
	k.limit = time.AfterFunc(d, func() { k.cancel(about(ErrLost, k.hold.request.Name, errHeldLongEnough)) })
}
