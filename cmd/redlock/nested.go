package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/redlock/redlock"
)

// heldVariable lists the locks of the enclosing runs, as <session>.<hash of name>:<token>.
// A process in another session is out of their reach, and so must lock for itself.
const heldVariable = "REDLOCK_HELD"

func heldKey(name string) string {
	return fmt.Sprintf(" %d.%.8x:", session(), sha256.Sum256([]byte(name)))
}

func withHeld(name string, token int64) string {
	return fmt.Sprintf("%s%s%d", os.Getenv(heldVariable), heldKey(name), token)
}

// inherited returns the token with which an enclosing run holds the name, or 0.
// It asks the servers, because they may be others than that run's, or the same
// ones spelled differently, and the run may be long over.
func (r *runner) inherited(ctx context.Context, locks *redlock.Locker, name string) (int64, error) {
	held := os.Getenv(heldVariable)
	if !strings.Contains(held, heldKey(name)) {
		return 0, nil
	}
	status, err := locks.Inspect(ctx, name)
	if err != nil {
		return 0, err
	}
	for _, holder := range status.Holders {
		switch {
		case !strings.Contains(held, fmt.Sprint(heldKey(name), holder.Token)):
		case holder.Revoked:
			return 0, fmt.Errorf("%w: %q: the enclosing run was released by force", redlock.ErrLost, name)
		case status.Shared && !r.shared, status.Permits != r.permits:
			return 0, fmt.Errorf("%q is held by an enclosing run, so --shared and --permits must be as there", name)
		default:
			return holder.Token, nil
		}
	}
	return 0, nil
}
