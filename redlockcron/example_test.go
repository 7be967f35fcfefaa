//go:build unix

package redlockcron_test

import (
	"fmt"
	"log"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/testrig"
	"github.com/redlock/redlock/redlockcron"
)

func ExampleNew() {
	var rig testrig.Program // stands in for your server
	defer rig.Close()
	locks, err := redlock.New(redlock.Single(testrig.StartServer(&rig).Client()))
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
