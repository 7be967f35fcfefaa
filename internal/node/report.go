package node

import (
	"strconv"
	"time"

	"github.com/redlock/redlock/clock"
	"github.com/redlock/redlock/quorum"
)

// reportReuse is how long a busy lane goes without a full report. In between,
// each batch still checks that nothing in the last one has changed, which costs
// the server far less.
//
// Only the cluster epoch goes unchecked, because CLUSTER INFO walks every slot.
// A replaced master can therefore pass for epochReuse longer, so its successor
// must wait that much longer for trust.
func (l *lane) reportReuse() time.Duration {
	if l.cluster != nil {
		return epochReuse
	}
	return l.Rules.Floor / 20
}

const epochReuse = 50 * time.Millisecond

const valuesPerReport = 13

// knownReport is a server's last full report, with what shows that it still stands.
type knownReport struct {
	quorum.Report
	until                   clock.Instant
	voters                  int
	seen, replid, evictions string // seen is "" if the report cannot be reused
	born                    string // stands with seen, which every write of the record changes
}

// stands reports whether it is enough for a script call to confirm the report.
func (k *knownReport) stands(p *part, now clock.Instant) bool {
	return k.seen != "" && p.record == k.Record && p.voters <= k.voters && p.testimony == (testimony{}) && now.Until(k.until) > 0
}

// encode writes what batch.lua needs to confirm the report, or asks for a full one.
func (k *knownReport) encode(args []string, p *part, now clock.Instant, full bool) []string {
	if full || !k.stands(p, now) {
		return append(args, "?", "", "")
	}
	return append(args, k.seen, k.replid, k.evictions)
}

// decodeReport returns the report that a reply holds or confirms, and the server's time.
func (l *lane) decodeReport(value any, p *part, sent clock.Instant) (quorum.Report, time.Time) {
	values := as[[]any](value)
	if values == nil {
		return p.known, moment(value)
	}
	run := as[string](values[1])
	report := quorum.Report{
		Run: run, Blind: run == "", Skewed: as[int64](values[12]) != 0, Record: p.record,
		Born: moment(values[2]), Steady: moment(values[3]), Lost: moment(values[4]),
		Evicted: moment(values[5]), Evictions: as[int64](values[6]), Started: moment(values[7]),
		Lease: time.Duration(as[int64](values[8])) * time.Microsecond, Epoch: as[int64](values[9]),
	}
	l.known = knownReport{
		Report: report, until: sent.Add(l.reportReuse()), voters: p.voters,
		seen: as[string](values[10]), replid: "master_replid:" + as[string](values[11]),
		born: strconv.FormatInt(as[int64](values[2]), 10),
	}
	// A lone voter wins whether it is trusted or not, so evictions only matter to the log.
	if l.voters > 1 {
		l.known.evictions = "evicted_keys:" + strconv.FormatInt(report.Evictions, 10) + "\r"
	}
	return report, moment(values[0])
}
