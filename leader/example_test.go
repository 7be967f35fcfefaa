package leader_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/leader"
)

func Example() {
	server, err := miniredis.Run() // stands in for your server
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()

	locks, err := redlock.New(redlock.Single(rdb))
	if err != nil {
		log.Panic(err)
	}
	defer locks.Close()
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()

	leading := make(chan struct{})
	go func() {
		defer shutDown()
		<-leading
		for term, err := range leader.Watch(ctx, locks, "scheduler", 100*time.Millisecond) {
			if err == nil && term.PID == os.Getpid() {
				fmt.Println("this process leads")
				return
			}
		}
	}()

	fmt.Println(leader.Campaign(ctx, locks, "scheduler", func(ctx context.Context) error {
		leading <- struct{}{}
		<-ctx.Done() // do the leader's work until then
		return nil
	}))
	// Output:
	// this process leads
	// context canceled
}
