package redsyncpool_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/redigo"
	"github.com/gomodule/redigo/redis"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/redsyncpool"
)

func ExampleSingle() {
	server, err := miniredis.Run() // stands in for your server
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	pool := redigo.NewPool(&redis.Pool{MaxIdle: 2, DialContext: func(ctx context.Context) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", server.Addr(), redis.DialReadTimeout(3*time.Second))
	}})
	locks, err := redlock.New(redsyncpool.Single(pool), redlock.WithPrefix(""))
	if err != nil {
		log.Panic(err)
	}
	defer locks.Close()

	err = locks.Do(context.Background(), "order:42", func(context.Context) error {
		fmt.Println("redsync:", redsync.New(pool).NewMutex("order:42").TryLock())
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: redsync: lock already taken, locked nodes: [0]
}
