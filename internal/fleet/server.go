package fleet

import (
	"math"
	"slices"
	"strings"

	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/internal/lane"
	"github.com/redlock/redlock/internal/round"
	"github.com/redlock/redlock/internal/store"
	"github.com/redlock/redlock/quorum"
)

// A server is one master, as a voter. Beyond its lane and what is atomic, it belongs to
// the lane's goroutine.
type server struct {
	*Config
	membership
	addr  string
	lane  *lane.Lane[job]
	codec store.Codec
	done  chan struct{}

	link       link
	batch      batch
	overlap    overlap
	watch      watch
	probes     probes
	debts      debts
	listener   listener
	succession succession
	proxy      proxy
	vetting    vetting
	facts      facts
}

// membership is a server's part in its fleet.
type membership struct {
	voters   int
	limits   *limits
	cluster  *topology     // nil outside a cluster
	peers    []round.Voter // outside one; they must all be different servers
	roster   *roster
	position int // in the roster
}

func newServer(config *Config, keys store.Layout, endpoint Endpoint, m membership) *server {
	s := &server{Config: config, membership: m, addr: endpoint.Addr, lane: lane.New[job](), done: make(chan struct{})}
	s.codec = store.Codec{Layout: keys, Floor: config.Rules.Floor, Lease: config.Lease}
	if !conn.IsDeaf(endpoint.Conn) {
		s.codec.Channel = keys.Channel(config.ID, s.addr)
	}
	if s.codec.Clustered = m.cluster != nil; m.limits == nil {
		s.limits = &limits{}
	}
	s.limits.CompareAndSwap(nil, config.Limits)
	s.proxy.shards, s.overlap.ahead = map[string]shard{}, map[string]int{}
	s.link.open(endpoint, config.Timeout())
	s.watch.witnesses, s.watch.health = map[shard]*quorum.Witness{}, health{config: config, addr: s.addr}
	s.listener.conn, s.listener.channel, s.listener.shard = endpoint.Conn, s.codec.Channel, s.shardChannel
	s.listener.wake = func(message string) {
		ticket, key, _ := strings.Cut(message, " ")
		config.Wake(keys.Name(key), ticket)
	}
	return s
}

func (s *server) shardChannel() string {
	if s.cluster == nil {
		return ""
	}
	return store.ShardChannel(s.cluster.record(s), s.codec.Channel)
}

func (s *server) Ask(call *round.Call) error { return s.lane.Push(job{call: call, slot: store.NoSlot}) }
func (s *server) Server() string             { return s.addr }
func (s *server) Evidence() *quorum.Evidence { return s.watch.evidence.Load() }

func (s *server) CaughtUp(life quorum.Life) {
	s.watch.copied.Store(int64(life))
	s.probeSoon()
}

func (s *server) run() {
	defer close(s.done)
	s.lane.Run(s)
	s.flush()
	s.watch.health.changeTo("", "")
	s.succession.running.Wait()
	s.listener.stop()
}

// close has the last releases sent. Wait on done for that.
func (s *server) close() {
	s.link.stop() // first, so that the last batches do not overlap
	s.lane.Close()
}

// flush sends the last releases and long holds, unless the server is down. If the server has
// only stopped being a master, its jobs go to those that have its slots.
func (s *server) flush() {
	jobs := s.lane.Take(s.debts.owed, math.MaxInt)
	s.debts.owed = nil
	replaced := s.cluster != nil && !s.cluster.isClosed()
	var releases []job
	for _, j := range jobs {
		switch {
		case replaced:
			s.resend(j)
		case j.outlastsClose():
			releases = append(releases, j)
		default:
			s.fail(j, lane.ErrClosed)
		}
	}
	for batch := range slices.Chunk(releases, lane.MaxBatch) {
		if !s.link.down.Load() {
			_ = s.send(batch)
			continue
		}
		for _, j := range batch {
			s.fail(j, lane.ErrClosed)
		}
	}
}
