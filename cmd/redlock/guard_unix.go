//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

// A guard is a second process that stops the job when the wrapper cannot: when
// it has been killed, or is stopped. The wrapper keeps telling it how long the
// job may run, in lines of "<process group> <deadline>".
type guard struct {
	process *exec.Cmd
	pipe    io.Writer
}

func startGuard(killAfter time.Duration) (*guard, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(self, "guard", "--kill-after", killAfter.String())
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal and of job control
	pipe, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &guard{process, pipe}, process.Start()
}

// allow reports whether the guard is there to hear it.
func (g *guard) allow(job group, until time.Time) bool {
	_, err := fmt.Fprintln(g.pipe, job, int64(uptime()+time.Until(until)))
	return err == nil
}

func (g *guard) dismiss() {
	_ = g.process.Process.Kill() // fails if it has ended
	_ = g.process.Wait()
}

// uptime reads a clock that all processes share, and that nobody can set.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every system has this clock
	return time.Duration(now.Nano())
}

func hiddenCommands() []*cobra.Command {
	cmd := &cobra.Command{Use: "guard", Short: "Started by run, to stop its command if run is killed or stopped", Hidden: true}
	killAfter := cmd.Flags().Duration("kill-after", 0, "time from TERM to KILL")
	cmd.Run = func(*cobra.Command, []string) { keepGuard(os.Stdin, *killAfter) }
	return []*cobra.Command{cmd}
}

type allowance struct {
	job   group
	until time.Duration
}

func keepGuard(wrapper io.Reader, killAfter time.Duration) {
	signal.Ignore(passedOn...) // a service manager signals every process of the service
	allowances := make(chan allowance)
	go func() {
		defer close(allowances)
		for {
			var a allowance
			if _, err := fmt.Fscanln(wrapper, &a.job, &a.until); err != nil || a.job <= 1 {
				return
			}
			allowances <- a
		}
	}()

	last, ok := <-allowances
	if !ok {
		return
	}
	for {
		select {
		case next, ok := <-allowances:
			if !ok {
				last.job.signal(syscall.SIGKILL)
				return
			}
			last.until = next.until
		case <-time.After(last.until - uptime()):
			last.job.terminate()
			if !last.job.awaitEnd(last.until + killAfter - uptime()) {
				last.job.signal(syscall.SIGKILL)
			}
			return
		}
	}
}
