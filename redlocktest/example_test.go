package redlocktest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/redlocktest"
)

// sendReport is the code under test.
func sendReport(locks *redlock.Locker) string {
	err := locks.Do(context.Background(), "report", func(context.Context) error { return nil }, redlock.WaitAtMost(0))
	switch {
	case errors.Is(err, redlock.ErrHeld):
		return "left to another process"
	case errors.Is(err, redlock.ErrNoQuorum):
		return "put off until Redis is back"
	case err != nil:
		return err.Error()
	default:
		return "sent"
	}
}

func ExampleLocker_HoldElsewhere() {
	locks := redlocktest.New()
	defer locks.Close()

	release := locks.HoldElsewhere("report")
	fmt.Println(sendReport(locks.Locker))
	release()
	fmt.Println(sendReport(locks.Locker))
	// Output:
	// left to another process
	// sent
}

func ExampleLocker_Disconnect() {
	locks := redlocktest.New()
	defer locks.Close()

	reconnect := locks.Disconnect()
	fmt.Println(sendReport(locks.Locker))
	reconnect()
	fmt.Println(sendReport(locks.Locker))
	// Output:
	// put off until Redis is back
	// sent
}

func ExampleLocker_Lose() {
	locks := redlocktest.New()
	defer locks.Close()

	err := locks.Do(context.Background(), "report", func(ctx context.Context) error {
		locks.Lose("report")
		fmt.Println(context.Cause(ctx))
		return nil
	})
	fmt.Println(errors.Is(err, redlock.ErrLost))
	// Output:
	// redlock: lock lost: "report": redlocktest.Lose was called
	// true
}
