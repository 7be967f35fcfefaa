package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Site is the servers of one topology, and the way to reach them.
type Site struct {
	Topology Topology
	Servers  []redis.Options // for a cluster, some of its nodes
	Dialer   Dialer
}

// Tuning is what a client changes from go-redis's defaults.
type Tuning struct {
	PoolSize        int
	ContextTimeouts bool
	ClusterReload   time.Duration
}

// Clients returns a new client for each independent server, or one for the whole cluster.
func (s Site) Clients(t Tuning) []redis.UniversalClient {
	if s.Topology == Cluster {
		return []redis.UniversalClient{s.clusterClient(t)}
	}
	var clients []redis.UniversalClient
	for _, o := range s.Servers {
		o.Dialer, o.PoolSize, o.ContextTimeoutEnabled = s.Dialer, t.PoolSize, t.ContextTimeouts
		clients = append(clients, redis.NewClient(&o))
	}
	return clients
}

// Addrs returns the servers' addresses.
func (s Site) Addrs() []string {
	var addrs []string
	for _, o := range s.Servers {
		addrs = append(addrs, o.Addr)
	}
	return addrs
}

func (s Site) clusterClient(t Tuning) *redis.ClusterClient {
	first := s.Servers[0]
	return redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: s.Addrs(), Username: first.Username, Password: first.Password, TLSConfig: first.TLSConfig,
		Dialer: s.Dialer, PoolSize: t.PoolSize, ContextTimeoutEnabled: t.ContextTimeouts, ClusterStateReloadInterval: t.ClusterReload,
	})
}

// CloseAll closes clients that the suite is done with.
func CloseAll(clients []redis.UniversalClient) {
	for _, client := range clients {
		_ = client.Close()
	}
}

type visitor func(context.Context, *redis.Client) error

// eachServer calls visit, perhaps concurrently, for every server, a cluster's replicas included.
func (s Site) eachServer(ctx context.Context, visit visitor) error {
	named := func(ctx context.Context, server *redis.Client) error {
		if err := visit(ctx, server); err != nil {
			return fmt.Errorf("%s: %w", server.Options().Addr, err)
		}
		return nil
	}
	if s.Topology == Cluster && len(s.Servers) > 0 {
		cluster := s.clusterClient(Tuning{})
		defer cluster.Close()
		return cluster.ForEachShard(ctx, named)
	}
	var errs []error
	for _, o := range s.Servers {
		server := redis.NewClient(&o)
		errs = append(errs, named(ctx, server), server.Close())
	}
	return errors.Join(errs...)
}
