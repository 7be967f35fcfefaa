package contestant

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/redlock/redlock/bench/internal/fleet"
)

// A Pipeline writes and deletes the keys of a batch of locks, and does nothing else: it checks no
// owner and counts no votes. It shows what the servers and go-redis can carry.
type Pipeline struct {
	clients []redis.UniversalClient
	keys    []string
}

// NewPipeline prepares a batch. A lock is one key on each independent server, or three in a cluster.
func NewPipeline(s Setup, locks int) *Pipeline {
	if s.Site.Topology == fleet.Cluster {
		locks *= 3
	}
	p := &Pipeline{clients: s.Site.Clients(fleet.Tuning{})}
	for i := range locks {
		p.keys = append(p.keys, s.Prefix+strconv.Itoa(i))
	}
	return p
}

// Cycle sends SET NX PX for every key in one round trip, and DEL in another.
func (p *Pipeline) Cycle(ctx context.Context) error {
	if err := p.send(ctx, func(pipe redis.Pipeliner, key string) {
		pipe.Do(ctx, "SET", key, "owner", "NX", "PX", Lease.Milliseconds())
	}); err != nil {
		return err
	}
	return p.send(ctx, func(pipe redis.Pipeliner, key string) { pipe.Del(ctx, key) })
}

func (p *Pipeline) send(ctx context.Context, queue func(redis.Pipeliner, string)) error {
	sendTo := func(client redis.UniversalClient) error {
		pipe := client.Pipeline()
		for _, key := range p.keys {
			queue(pipe, key)
		}
		_, err := pipe.Exec(ctx)
		return err
	}
	if len(p.clients) == 1 {
		return sendTo(p.clients[0])
	}
	var servers errgroup.Group
	for _, client := range p.clients {
		servers.Go(func() error { return sendTo(client) })
	}
	return servers.Wait()
}

// Close closes the connections.
func (p *Pipeline) Close() { fleet.CloseAll(p.clients) }
