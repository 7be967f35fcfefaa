package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/redlock/redlock"
)

func statusCommand(s *servers) *cobra.Command {
	cmd := &cobra.Command{Use: "status NAME", Short: "Show who holds a name, who waits, and each voter's state"}
	return s.reporting(cmd, 1, func(cmd *cobra.Command, locks *redlock.Locker, args []string) (report, error) {
		return reportStatus(locks.Inspect(cmd.Context(), args[0]))
	})
}

func listCommand(s *servers) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the names that are held"}
	return s.reporting(cmd, 0, func(cmd *cobra.Command, locks *redlock.Locker, _ []string) (report, error) {
		held, err := locks.List(cmd.Context())
		if err != nil {
			return nil, err
		}
		return listReport(each(held, newStatusReport)), nil
	})
}

func releaseCommand(s *servers) *cobra.Command {
	cmd := &cobra.Command{
		Use: "release --force NAME", Short: "Take a name from its holders",
		Long: `Take a name from its holders.

A live holder is stopped at its next renewal. The name is free once it has
stopped, or else when its lease runs out, so there are never two holders.`,
	}
	force := cmd.Flags().Bool("force", false, "confirm that the holders are to be stopped (required)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !*force {
			return errors.New("release stops whoever holds the name: confirm with --force")
		}
		return nil
	}
	return s.reporting(cmd, 1, func(cmd *cobra.Command, locks *redlock.Locker, args []string) (report, error) {
		return reportStatus(locks.ForceRelease(cmd.Context(), args[0]))
	})
}

func reportStatus(status redlock.Status, err error) (report, error) {
	if err != nil {
		return nil, err
	}
	return newStatusReport(status), nil
}

type statusReport struct {
	Name      string         `json:"name"`
	Held      bool           `json:"held"`
	Shared    bool           `json:"shared"`
	Permits   int            `json:"permits"`
	Holders   []holderReport `json:"holders"`
	Leftovers []holderReport `json:"leftovers"`
	Waiters   []callerReport `json:"waiters"`
	Voters    []voterReport  `json:"voters"`
}

type callerReport struct {
	Host  string    `json:"host,omitzero"`
	PID   int       `json:"pid,omitzero"`
	Since time.Time `json:"since,omitzero"`
}

type holderReport struct {
	callerReport
	Token   int64    `json:"token,omitzero"`
	Expires duration `json:"expires_ms"`
	Copies  int      `json:"copies"`
	Revoked bool     `json:"revoked"`
	Foreign bool     `json:"foreign"`
}

type stateReport struct {
	Addr   string   `json:"addr"`
	State  string   `json:"state"`
	Reason string   `json:"reason,omitzero"`
	Left   duration `json:"left_ms,omitzero"`
}

type voterReport struct {
	stateReport
	Grants int `json:"grants"`
}

func newStatusReport(s redlock.Status) statusReport {
	return statusReport{
		Name: s.Name, Held: s.Held(), Shared: s.Shared, Permits: s.Permits,
		Holders: each(s.Holders, newHolderReport), Leftovers: each(s.Leftovers, newHolderReport),
		Waiters: each(s.Waiters, func(c redlock.Caller) callerReport { return callerReport(c) }),
		Voters: each(s.Voters, func(v redlock.VoterStatus) voterReport {
			return voterReport{newStateReport(v.ServerState), v.Grants}
		}),
	}
}

func newHolderReport(h redlock.Holder) holderReport {
	return holderReport{callerReport(h.Caller), h.Token, duration(h.Expires), h.Copies, h.Revoked, h.Foreign}
}

func newStateReport(s redlock.ServerState) stateReport {
	return stateReport{s.Addr, s.State, s.Reason, duration(s.Left)}
}

// each never returns nil, which JSON would show as null.
func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}

func (r statusReport) writeTable(w io.Writer) {
	fmt.Fprintf(w, "%s is %s\n", plain(r.Name), r.summary())
	if len(r.Holders)+len(r.Leftovers)+len(r.Waiters) > 0 {
		fmt.Fprintln(w, "\nROLE\tHOST\tPID\tSINCE\tTOKEN\tEXPIRES\tVOTERS")
	}
	for _, h := range r.Holders {
		row(w, append([]string{h.role("holder")}, h.cells(len(r.Voters))...)...)
	}
	for _, h := range r.Leftovers {
		row(w, append([]string{"leftover"}, h.cells(len(r.Voters))...)...)
	}
	for _, waiter := range r.Waiters {
		row(w, "waiter", waiter.Host, number(waiter.PID), since(waiter.Since), "", "", "")
	}
	fmt.Fprintln(w, "\nVOTER\tGRANTS\tSTATE\tREASON")
	for _, v := range r.Voters {
		row(w, v.Addr, strconv.Itoa(v.Grants), v.State, v.why())
	}
}

func (r statusReport) summary() string {
	switch {
	case !r.Held:
		return "free"
	case r.Holders[0].Foreign:
		return "held by another library"
	case r.Holders[0].Revoked:
		return fmt.Sprintf("released by force: it is free when its holder has stopped, or in %s", r.Holders[0].Expires)
	case r.Shared:
		return fmt.Sprintf("held by %d reader(s)", len(r.Holders))
	case r.Permits > 0:
		return fmt.Sprintf("held: %d of %d permits are taken", len(r.Holders), r.Permits)
	default:
		return "held"
	}
}

func (h holderReport) role(normal string) string {
	if h.Revoked {
		return "revoked"
	}
	return normal
}

func (h holderReport) cells(voters int) []string {
	return []string{h.Host, number(h.PID), since(h.Since), number(h.Token), h.Expires.String(), fmt.Sprintf("%d/%d", h.Copies, voters)}
}

func (s stateReport) why() string {
	if s.Left > 0 {
		return fmt.Sprintf("%s (%s to go)", s.Reason, s.Left)
	}
	return s.Reason
}

func number[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func since(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

type listReport []statusReport

func (r listReport) writeTable(w io.Writer) {
	fmt.Fprintln(w, "NAME\tKIND\tHOST\tPID\tSINCE\tTOKEN\tEXPIRES\tVOTERS\tWAITERS")
	for _, status := range r {
		kind := "exclusive"
		if status.Shared {
			kind = "shared"
		} else if status.Permits > 0 {
			kind = fmt.Sprintf("permits:%d", status.Permits)
		}
		for _, h := range status.Holders {
			cells := append([]string{status.Name, h.role(kind)}, h.cells(len(status.Voters))...)
			row(w, append(cells, strconv.Itoa(len(status.Waiters)))...)
		}
	}
}
