package redlockcron_test

import (
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/go-co-op/gocron/v2"
	"github.com/redis/go-redis/v9"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/redlockcron"
)

func ExampleNew() {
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

	locker, err := redlockcron.New(locks, 5*time.Minute)
	if err != nil {
		log.Panic(err)
	}
	scheduler, err := gocron.NewScheduler(gocron.WithDistributedLocker(locker))
	if err != nil {
		log.Panic(err)
	}
	sent := make(chan string, 1)
	_, err = scheduler.NewJob(
		gocron.CronJob("0 * * * *", false),
		gocron.NewTask(func() { sent <- "report sent" }),
		gocron.WithName("hourly-report"), // the lock's name
		gocron.WithStartAt(gocron.WithStartImmediately()),
	)
	if err != nil {
		log.Panic(err)
	}
	scheduler.Start()
	fmt.Println(<-sent)
	fmt.Println(scheduler.Shutdown())
	// Output:
	// report sent
	// <nil>
}
