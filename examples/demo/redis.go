//go:build unix

package main

import (
	"fmt"
	"io"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/testrig"
)

// startRedis starts a real cluster if Redis is installed, or else miniredis, and says which.
func startRedis(t testrig.T, out io.Writer) (redis.UniversalClient, redlock.Mode) {
	if binary, err := testrig.Binary(); err == nil {
		fmt.Fprintf(out, "Starting a throwaway Redis Cluster with %s. Each lock is kept on all 3 masters.\n", binary)
		rdb := testrig.StartCluster(t, 3, 0).Client()
		return rdb, redlock.Cluster(rdb)
	}

	fmt.Fprintln(out, "Starting embedded miniredis. Install redis-server to see this on a real cluster.")
	server, err := miniredis.Run()
	if err != nil {
		t.Fatalf("starting miniredis: %v", err)
	}
	t.Cleanup(server.Close)
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb, redlock.Single(rdb)
}
