package fleet

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redlock/redlock/internal/conn"
	"github.com/redlock/redlock/quorum"
)

// watchedLine leads to a master whose one Sentinel says hello once.
type watchedLine struct{ conn.Line }

func (watchedLine) Overhear(ctx context.Context, _ string, receive func(string)) error {
	receive("127.0.0.1,26379,id,1,name,127.0.0.1,6380,1")
	<-ctx.Done()
	return ctx.Err()
}

// Nothing in a hello says whether the master that it names is this server or its successor.
func TestFirstHelloCountsOnlyAfterAnotherDial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.link.line, s.link.closing, s.link.dialled = watchedLine{}, t.Context(), time.Now()
		report := &quorum.Report{Run: "run", Sentinels: 1}
		time.Sleep(time.Millisecond)
		require.Zero(t, s.doubt(report, quorum.Forever))
		synctest.Wait()

		report.Forsaken = true
		require.Positive(t, s.doubt(report, quorum.Forever))
		require.True(t, s.link.stale)

		s.link.stale, s.link.dialled = false, time.Now()
		require.Zero(t, s.doubt(report, quorum.Forever))
	})
}

func TestOneSentinelOfThreeDoesNotClearAMaster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.link.line, s.link.closing = watchedLine{}, t.Context()
		report := &quorum.Report{Run: "run", Sentinels: 3}
		require.Zero(t, s.doubt(report, quorum.Forever))
		time.Sleep(time.Millisecond)

		report.Forsaken, s.link.dialled = true, time.Now()
		require.Positive(t, s.doubt(report, quorum.Forever))
		s.succession.hear("127.0.0.1,26380,other,1,name,127.0.0.1,6380,1")
		require.Zero(t, s.doubt(report, quorum.Forever))
	})
}
