// Package quorum decides when a lock is won, kept and lost. It knows nothing of
// Redis: a [Voter] is anything that answers a [Request] with a [Vote].
//
// A plain majority is not enough. A holder may have a bare one, and if one of
// those voters forgets its grant, a rival wins that voter and the rest. So each
// vote comes with [Evidence] about the server that cast it, and the server is
// not [Trusted] until everything that it may have forgotten has expired.
//
// The rules are pure functions, meant to be checked by eye:
//
//   - [Witness.Observe] turns a server's reports into evidence.
//   - [Tally.Standing] turns evidence into trust.
//   - [Tally.Acquired] and [Tally.Renewed] turn trusted votes into an [Outcome].
//   - [Propose] and [Tally.Token] choose the fencing token.
//
// A [Round] asks the voters in parallel and ends as soon as it is decided.
//
// The package is exported so that the protocol can be read and tested. Programs
// that take locks need only package redlock.
package quorum
