package redlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const maxNames = 1024

// Do runs fn with the name held, and releases it when fn returns or panics. It
// waits as [Locker.Lock] does, and if that fails fn is not called.
//
// fn's context ends before anyone else can hold the name. It also ends with
// ctx, but the name stays held until fn returns.
//
// If the lock was still valid when fn returned, Do returns exactly fn's result,
// even if the release fails: work that was committed must not look failed.
// Otherwise [ErrLost] is joined to it.
func (l *Locker) Do(ctx context.Context, name string, fn func(context.Context) error, options ...CallOption) error {
	return l.do(ctx, []string{name}, fn, options)
}

// DoAll is [Locker.Do] for up to 1024 names: fn runs with all of them held, or
// not at all. Losing any ends fn's context. [TokenFor] gives each name's token.
//
// Names are taken in sorted order, so calls cannot deadlock with each other
// whatever their order or duplicates. The options apply to every name, and
// [WaitAtMost] bounds the whole wait.
func (l *Locker) DoAll(ctx context.Context, names []string, fn func(context.Context) error, options ...CallOption) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) == 0 || len(names) > maxNames {
		return fmt.Errorf("redlock: DoAll takes 1 to %d names, not %d", maxNames, len(names))
	}
	for _, name := range names {
		if err := checkName(name); err != nil {
			return err
		}
	}
	return l.do(ctx, names, fn, options)
}

func (l *Locker) do(ctx context.Context, names []string, fn func(context.Context) error, options []CallOption) error {
	t, err := newTerms(options)
	if err != nil {
		return err
	}
	if fn == nil {
		return errors.New("redlock: the function is nil")
	}

	locks := make([]*Lock, 0, len(names))
	defer func() { unlockAll(ctx, locks) }()
	inner, each, giveUp := ctx, t, time.Now().Add(t.wait)
	if len(names) > 1 {
		each.atMost = 0 // it counts from the last win, and a short TTL might not last until then
	}
	for _, name := range names {
		lock, err := l.enter(inner, inner, name, each)
		if err != nil {
			return err
		}
		locks, inner = append(locks, lock), lock.ctx
		each.wait = max(time.Until(giveUp), 0)
	}
	if inner.Err() != nil {
		return withContext(inner, nil)
	}
	if err := bind(inner, t, locks...); err != nil {
		return err
	}

	result := fn(inner)
	for _, lock := range locks {
		if lost := lock.hold.lapsed(); lost != nil {
			return errors.Join(result, lost)
		}
	}
	return result
}

// unlockAll sends every release before it waits for any. Their errors are of no
// use to the caller, whose work is done.
func unlockAll(ctx context.Context, locks []*Lock) {
	var releases []*hold
	for _, lock := range slices.Backward(locks) {
		if last, lost := lock.exit(); last && lost == nil {
			releases = append(releases, lock.hold)
		}
	}
	_ = awaitReleases(ctx, releases...)
}
