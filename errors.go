package redlock

import (
	"context"
	"errors"
	"fmt"
)

// The errors of this package, to be matched with [errors.Is].
var (
	// ErrHeld means that another holder or an earlier waiter is in the way.
	ErrHeld = errors.New("redlock: held by another")
	// ErrNoQuorum means that too few voters answered, or too few can be trusted.
	// The error says what each one did, by address.
	ErrNoQuorum = errors.New("redlock: no quorum")
	// ErrLost means that a lock ended before it was unlocked.
	ErrLost = errors.New("redlock: lock lost")
	// ErrClosed means that the Locker was closed.
	ErrClosed = errors.New("redlock: locker closed")
)

var errMisused = errors.New("redlock: cannot lock")

// about returns kind with the lock's name and, if there is one, the detail.
func about(kind error, name string, detail error) error {
	if detail == nil {
		return fmt.Errorf("%w: %q", kind, name)
	}
	return fmt.Errorf("%w: %q: %w", kind, name, detail)
}

// withContext adds to err why ctx ended, if it has.
func withContext(ctx context.Context, err error) error {
	ended := ctx.Err()
	if ended == nil {
		return err
	}
	if cause := context.Cause(ctx); !errors.Is(ended, cause) {
		ended = fmt.Errorf("%w: %w", ended, cause)
	}
	if err == nil {
		return ended
	}
	return fmt.Errorf("%w (%w)", err, ended)
}
