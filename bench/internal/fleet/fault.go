package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// A Victim is the server that a fault hits.
type Victim struct {
	client  *redis.Client
	machine machine
}

// A Fault breaks one server for d, and returns when d is over.
type Fault func(ctx context.Context, v Victim, d time.Duration) error

// Freeze makes a server stop answering. It keeps its sockets and its data.
func Freeze(ctx context.Context, v Victim, d time.Duration) error { return v.machine.freeze(ctx, d) }

// Crash makes a server drop its sockets and its data, and start again after d.
func Crash(ctx context.Context, v Victim, d time.Duration) error { return v.machine.crash(ctx, d) }

// ReplicaLag is how much of the master's last writes LagThenCrash keeps from its replica.
const ReplicaLag = 300 * time.Millisecond

// LagThenCrash is Crash for a master whose replica has fallen behind, as replicas do on a real network.
func LagThenCrash(ctx context.Context, v Victim, d time.Duration) error {
	_, err := v.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.Do(ctx, "ACL", "SETUSER", replicationUser(ctx, v.client), "-psync", "-sync")
		pipe.ClientKillByFilter(ctx, "TYPE", "replica")
		return nil
	})
	if err != nil {
		return err
	}
	if err := Sleep(ctx, ReplicaLag); err != nil {
		return err
	}
	return Crash(ctx, v, d) // which also undoes the ACL, since that is not saved
}

func replicationUser(ctx context.Context, server *redis.Client) string {
	return cmp.Or(server.ConfigGet(ctx, "masteruser").Val()["masteruser"], "default")
}

// Inject applies a fault to one master of each topology at once, and returns when all are whole again.
func (f *Fleet) Inject(ctx context.Context, fault Fault, d time.Duration, topologies ...Topology) error {
	if !f.Disposable() {
		return errors.New("faults are only for servers that the suite started")
	}
	victims := map[string]bool{}
	for _, topology := range topologies {
		site, _ := f.Site(topology)
		addr, err := site.firstMaster(ctx)
		if err != nil {
			return err
		}
		victims[addr] = true
	}
	var faults errgroup.Group
	for addr := range victims {
		faults.Go(func() error {
			// A retry would inject the fault twice.
			server := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ReadTimeout: d + time.Minute})
			defer server.Close()
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			return fault(ctx, Victim{server, f.machine(server)}, d)
		})
	}
	if err := faults.Wait(); err != nil {
		return fmt.Errorf("injecting a fault: %w", err)
	}
	defer func() { f.recovered = time.Now() }()
	return f.awaitWhole(ctx)
}

// Recovered returns when the last fault was over, or the zero time. Do not call it during Inject.
func (f *Fleet) Recovered() time.Time { return f.recovered }

func (s Site) firstMaster(ctx context.Context) (string, error) {
	if s.Topology != Cluster {
		return s.Servers[0].Addr, nil
	}
	cluster := s.clusterClient(Tuning{})
	defer cluster.Close()
	master, err := cluster.MasterForKey(ctx, "any key")
	if err != nil {
		return "", err
	}
	return master.Options().Addr, nil
}

// awaitWhole waits until every server answers, and the cluster serves and has its replicas in sync.
func (f *Fleet) awaitWhole(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		// Node by node, since a cluster client leaves out the nodes that are down.
		err := errors.Join(
			Site{Servers: f.single}.eachServer(ctx, ping),
			Site{Servers: f.masters}.eachServer(ctx, ping),
			Site{Servers: f.cluster}.eachServer(ctx, checkNode),
		)
		if err == nil {
			return nil
		}
		if ended := Sleep(ctx, 100*time.Millisecond); ended != nil {
			return errors.Join(ended, err)
		}
	}
}

func ping(ctx context.Context, server *redis.Client) error { return server.Ping(ctx).Err() }

func checkNode(ctx context.Context, node *redis.Client) error {
	state, info := node.ClusterInfo(ctx), node.InfoMap(ctx, "replication")
	if err := errors.Join(state.Err(), info.Err()); err != nil {
		return err
	}
	if !strings.Contains(state.Val(), "cluster_state:ok") {
		return errors.New("the cluster is down")
	}
	if info.Item("Replication", "master_link_status") != "up" && !strings.Contains(info.Item("Replication", "slave0"), "state=online") {
		return errors.New("replication is down")
	}
	return nil
}

// Sleep waits for d, or returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
