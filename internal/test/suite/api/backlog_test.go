//go:build unix

package api

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock"
	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/internal/fleet"
	"github.com/redlock/redlock/internal/lane"
	"github.com/redlock/redlock/internal/memredis"
	"github.com/redlock/redlock/internal/modes"
	"github.com/redlock/redlock/internal/store"
)

// A plodder is a server that needs a while for each renewal.
type plodder struct {
	*memredis.Server
	each time.Duration
}

func (p plodder) Run(ctx context.Context, scripts []conn.Script) {
	var took time.Duration
	for _, script := range scripts {
		for _, arg := range script.Args {
			if strings.HasPrefix(arg, "lock:n") && slices.Contains(script.Args, "renew") {
				took += p.each
			}
		}
	}
	time.Sleep(took)
	p.Server.Run(ctx, scripts)
}

// The server needs 5.3 s to renew every lock once, and each lock asks again after 3.3 s.
func TestLocksOutliveABacklogOfRenewals(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		held := make([]*redlock.Lock, 4*lane.MaxBatch)
		server := plodder{memredis.New(time.Now), 5300 * time.Millisecond / time.Duration(len(held))}
		locks, err := redlock.New(modes.Of(func(c *fleet.Config) (fleet.Fleet, error) {
			c.ColdStart, c.Limits = new(time.Duration), &store.Limits{}
			return fleet.Masters(c, []fleet.Endpoint{{Addr: "plodder", Conn: server, Distant: true}})
		}), redlock.WithLogger(nil))
		require.NoError(t, err)
		defer locks.Close()
		require.NoError(t, inParallel(len(held), 256, func(i int) (err error) {
			held[i], err = locks.Lock(t.Context(), "n"+strconv.Itoa(i))
			return err
		}))
		brief, err := locks.Lock(t.Context(), "brief", redlock.Lease(6*time.Second))
		require.NoError(t, err)

		time.Sleep(14 * time.Second)
		require.NoError(t, context.Cause(brief.Context()), "its renewals waited behind those with more time")
		require.Zero(t, len(slices.DeleteFunc(held, (*redlock.Lock).Held)), "so many were lost")
	})
}
