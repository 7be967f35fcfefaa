package redlock

import "context"

// Lock waits for the name and returns it held. ctx bounds the wait, not the
// hold: the lock renews itself until [Lock.Unlock].
//
// After an error nothing is held. A wait that ends matches its last reason,
// [ErrHeld] or [ErrNoQuorum], and also ctx's error if that ended it. A name is
// any 1 to 4096 bytes that do not contain "__redlock__".
func (l *Locker) Lock(ctx context.Context, name string, options ...CallOption) (*Lock, error) {
	t, err := newTerms(options)
	if err != nil {
		return nil, err
	}
	lock, err := l.enter(ctx, context.WithoutCancel(ctx), name, t)
	if err != nil {
		return nil, err
	}
	if err := bind(ctx, t, lock); err != nil {
		_ = lock.Unlock(ctx) // err says more
		return nil, err
	}
	return lock, nil
}

// TryLock is [Locker.Lock] that returns [ErrHeld] instead of waiting. Of several
// callers that try a free name at once, one gets it.
func (l *Locker) TryLock(ctx context.Context, name string, options ...CallOption) (*Lock, error) {
	return l.Lock(ctx, name, append(options[:len(options):len(options)], WaitAtMost(0))...)
}

// enter wins a name, or re-enters it. The lock's context derives from base.
func (l *Locker) enter(ctx, base context.Context, name string, t terms) (*Lock, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if err := l.begin(); err != nil {
		return nil, err
	}
	defer l.busy.Done()

	lock := &Lock{outer: innermost(ctx), open: 1}
	enclosing := lock.enclosing() // may find one of them lost, which ends ctx
	if ctx.Err() != nil {
		return nil, withContext(ctx, nil)
	}
	for o := lock.outer; o != nil && lock.hold == nil; o = o.outer {
		if o.hold.locker == l && o.hold.request.Name == name {
			if err := o.admit(ctx, lock, t); err != nil {
				return nil, err
			}
		}
	}
	if lock.hold != nil {
		lock.setContext(base)
	} else if err := l.acquire(ctx, base, lock, name, t); err != nil {
		return nil, err
	}
	lock.follow(enclosing)
	return lock, nil
}

func (l *Locker) acquire(ctx, base context.Context, lock *Lock, name string, t terms) (err error) {
	var waited func(error)
	if l.hooks.Wait != nil {
		waited = l.hooks.Wait(ctx, name)
	}
	lock.hold, err = l.win(ctx, name, t)
	if waited != nil {
		waited(err)
	}
	if err != nil {
		return err
	}
	if l.hooks.Hold != nil {
		base, lock.hold.done = l.hooks.Hold(base, name, lock.Token())
	}
	lock.setContext(base)
	lock.hold.begin(lock)
	return nil
}

// bind applies HoldAtLeast and HoldAtMost from now. A re-entry never moves the
// deadlines of the lock that it entered.
func bind(ctx context.Context, t terms, locks ...*Lock) error {
	if t.atLeast == 0 && t.atMost == 0 {
		return nil
	}
	for _, lock := range locks {
		if t.atLeast > 0 && lock.parent == nil {
			if err := lock.hold.keepFor(ctx, t.atLeast); err != nil {
				return err
			}
		}
	}
	for _, lock := range locks {
		if t.atLeast > 0 && lock.parent == nil {
			lock.hold.keepUntil(lock.hold.locker.config.Now().Add(t.atLeast))
		}
		switch {
		case t.atMost == 0:
		case lock.parent == nil:
			lock.hold.endAfter(t.atMost)
		default:
			lock.endAfter(t.atMost)
		}
	}
	return nil
}
