//go:build unix

package api

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/locktest"
	"github.com/redlock/redlock/internal/testrig"
)

var errWork = errors.New("the work failed")

func TestDoReturnsExactlyItsFunctionsResult(t *testing.T) {
	locktest.EachMode(t, func(t *testing.T, d *locktest.Deployment) {
		locks := d.Locker()
		var inside context.Context
		err := locks.Do(t.Context(), "job", func(ctx context.Context) error {
			inside = ctx
			return errWork
		})
		assert.Same(t, errWork, err)
		require.ErrorIs(t, context.Cause(inside), context.Canceled)
		requireReleased(t, d, "job")
	})
}

func TestDoHoldsUntilItsFunctionReturnsThoughTheCallerHasGone(t *testing.T) {
	locktest.EachMode(t, func(t *testing.T, d *locktest.Deployment) {
		request, cancel := context.WithCancel(t.Context())
		require.NoError(t, d.Locker().Do(request, "job", func(ctx context.Context) error {
			cancel()
			require.ErrorIs(t, ctx.Err(), context.Canceled)
			_, err := d.Locker().Lock(t.Context(), "job", redlock.WaitAtMost(lease*5/4))
			require.ErrorIs(t, err, redlock.ErrHeld)
			return nil
		}))
		requireReleased(t, d, "job")
	})
}

func TestDoReleasesOnPanicAndGoexit(t *testing.T) {
	d := onMasters(t)
	locks := d.Locker()
	assert.PanicsWithValue(t, "boom", func() {
		_ = locks.Do(t.Context(), "panic", func(context.Context) error { panic("boom") })
	})
	requireReleased(t, d, "panic")

	var exiting sync.WaitGroup
	exiting.Go(func() {
		t.Error("Do returned:", locks.Do(t.Context(), "exit", func(context.Context) error {
			runtime.Goexit()
			return nil
		}))
	})
	exiting.Wait()
	requireReleased(t, d, "exit")
}

func TestDoHidesAFailedReleaseAfterCommittedWork(t *testing.T) {
	d, link := onMasters(t), testrig.NewLink(t)
	require.NoError(t, d.LockerVia(link).Do(t.Context(), "job", func(context.Context) error {
		link.Refuse()
		return nil
	}))
	assert.Positive(t, copies(d, "job"), "the release did fail")
}

func TestDoCountsTheGraceAsHeld(t *testing.T) {
	d, link := onMasters(t), testrig.NewLink(t)
	require.NoError(t, d.LockerVia(link, redlock.WithGrace(lease/2)).Do(t.Context(), "job", func(ctx context.Context) error {
		link.Refuse()
		require.ErrorIs(t, awaitEnd(t, ctx), redlock.ErrLost)
		return nil
	}))
}

func TestDoJoinsErrLostOnceAnotherCouldHold(t *testing.T) {
	d, link := onMasters(t), testrig.NewLink(t)
	locks := d.LockerVia(link)
	err := locks.Do(t.Context(), "job", func(context.Context) error {
		link.Refuse()
		take(t.Context(), t, d.Locker(), "job")
		return errWork
	})
	require.ErrorIs(t, err, errWork)
	require.ErrorIs(t, err, redlock.ErrLost)
}

func TestDoNeverRunsWithoutTheLock(t *testing.T) {
	d := onMasters(t)
	locks := d.Locker()
	forbidden := func(context.Context) error { return errWork }
	take(t.Context(), t, d.Locker(), "taken")

	require.ErrorIs(t, locks.Do(t.Context(), "taken", forbidden, redlock.WaitAtMost(0)), redlock.ErrHeld)
	require.ErrorIs(t, locks.Do(cancelled(), "free", forbidden), context.Canceled)
	assert.Zero(t, copies(d, "free"))
}
