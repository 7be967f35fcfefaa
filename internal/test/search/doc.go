// Package search checks the proof in docs/protocol.md by visiting every state of a
// small world: two clients with one bid each, one name, and one or three voters.
//
// The clients decide with the real code of package quorum. The servers are abstract,
// and their clocks agree. Time passes in ticks, and a lease and the horizon are two.
// A request that was sent may arrive at any later time, any number of times or never,
// and a client may hear any subset of the votes. A renewal that waits in a queue is one that is sent later.
//
// A round may prove full after it was won, and a client then waives trust for any voter
// that forgot before it was sent, however shortly.
//
// In a hand-over the two are a giver and a resumer, two resumers, or a bidder and a
// resumer. Either may stop at any step, as in a crash. The servers then also park, resume
// and relent as handover.lua does, and one that forgot is behind until it has copied every
// voter's list in one step. A claim must be won once, unless a loss leaves no voter with
// the mark of its end, or a late park lets a voter grant a resumer before its copy. Between
// two resumers the parked lock does not expire.
//
// Left out are clock errors, leases above the floor, other long holds, differing sets of
// voters, and the votes of a round that a later one has replaced. So are Extend, and a
// resumer's reservation, which can only cause refusals. Hand-overs, and tokens with three
// voters, are followed only without renewals, which touch neither a mark nor a list.
package search
