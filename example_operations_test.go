package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/redlock/redlock"
)

func ExampleOpen() {
	// For example "redis://a:6379, redis://b:6379, redis://c:6379".
	locks, err := redlock.Open(os.Getenv("REDLOCK_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer locks.Close()

	http.HandleFunc("/ready", func(w http.ResponseWriter, r *http.Request) {
		if _, err := locks.Health(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

func ExampleLocker_ForceRelease() {
	ctx := context.Background()
	locks := newLocker()
	defer locks.Close()
	stuck, err := locks.Lock(ctx, "import")
	check(err)

	held, err := locks.List(ctx)
	check(err)
	fmt.Println(held[0].Name, "is ours:", held[0].Holders[0].PID == os.Getpid())

	_, err = locks.ForceRelease(ctx, "import")
	check(err)
	fmt.Println(errors.Is(stuck.Unlock(ctx), redlock.ErrLost))

	status, err := locks.Inspect(ctx, "import")
	check(err)
	fmt.Println("held:", status.Held())
	// Output:
	// import is ours: true
	// true
	// held: false
}
