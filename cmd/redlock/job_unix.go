//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var passedOn = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// A group is a process group.
type group int

// signal fails only if nothing is left that we may signal.
func (g group) signal(s syscall.Signal) { _ = syscall.Kill(-int(g), s) }

func (g group) alive() bool { return syscall.Kill(-int(g), 0) == nil }

// terminate also wakes the group, since a stopped process cannot act on TERM.
func (g group) terminate() {
	g.signal(syscall.SIGTERM)
	g.signal(syscall.SIGCONT)
}

// awaitEnd waits up to d for the group to be empty.
func (g group) awaitEnd(d time.Duration) bool {
	for giveUp := time.Now().Add(d); g.alive(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

// A job is a command in a process group of its own, with a guard.
type job struct {
	exited chan error // the command's result

	group     group
	guard     *guard
	terminal  *terminal // nil if there is none
	killAfter time.Duration
	wantsTTY  atomic.Bool // it was stopped for using the terminal
}

func startJob(cmd *exec.Cmd, until time.Time, killAfter time.Duration) (*job, error) {
	guard, err := startGuard(killAfter)
	if err != nil {
		return nil, exitError{status: exitSystem, cause: fmt.Errorf("cannot start the guard process: %w", err)}
	}
	j := &job{exited: make(chan error, 1), guard: guard, terminal: openTerminal(), killAfter: killAfter}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if j.terminal.interactive() {
		cmd.SysProcAttr.Foreground, cmd.SysProcAttr.Ctty = true, j.terminal.fd
	}
	dieWithParent(cmd.SysProcAttr)
	runtime.LockOSThread() // the parent, to Linux, is this thread

	if err = cmd.Start(); err == nil {
		j.group = group(cmd.Process.Pid)
		guard.allow(j.group, until)
	}
	// A suspended wrapper could not renew. This comes after Start, or the command would inherit it.
	signal.Ignore(syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	if err != nil {
		j.release()
		return nil, cannotStart(err)
	}
	go j.wait()
	return j, nil
}

func (j *job) wait() {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(int(j.group), &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			j.exited <- exitError{status: exitSystem, cause: err}
			return
		case status.Exited():
			j.exited <- exitError{status: status.ExitStatus()}
			return
		case status.Signaled():
			j.exited <- signalled(status.Signal(), j.terminal.foreground() == j.group)
			return
		case status.StopSignal() == syscall.SIGTSTP:
			j.group.signal(syscall.SIGCONT) // Ctrl-Z would leave the terminal with nobody to read it
		case status.StopSignal() == syscall.SIGTTIN, status.StopSignal() == syscall.SIGTTOU:
			j.wantsTTY.Store(true)
		}
	}
}

func (j *job) signal(s os.Signal) {
	j.group.signal(s.(syscall.Signal))
	if j.wantsTTY.Swap(false) {
		j.group.signal(syscall.SIGCONT)
	}
}

// allow lets the job run until then, and gives it the terminal if it is waiting for that.
func (j *job) allow(until time.Time) {
	j.guard.allow(j.group, until)
	if j.terminal.ours() && j.wantsTTY.Swap(false) {
		j.terminal.give(j.group)
		j.group.signal(syscall.SIGCONT)
	}
}

// stop ends whatever is left of the job, which must not go on without the lock.
func (j *job) stop() {
	defer j.release()
	if !j.group.alive() {
		return
	}
	// The guard may have sent TERM already, and many programs take a second one badly.
	if !j.guard.allow(j.group, time.Now()) {
		j.group.terminate()
	}
	if !j.group.awaitEnd(j.killAfter) {
		j.group.signal(syscall.SIGKILL)
		j.group.awaitEnd(j.killAfter) // bounded, because zombies count too
	}
}

func (j *job) release() {
	j.guard.dismiss()
	j.terminal.takeBack(j.group)
}

// signalled is the result of an end by signal. At a terminal, a shell leaves its
// loop or script on Ctrl-C only if it saw the signal too, and its child died of it.
func signalled(s syscall.Signal, hadTerminal bool) error {
	exit := exitError{status: exitSignal + int(s)}
	if s == syscall.SIGINT && (hadTerminal || openTerminal().ours()) {
		target := os.Getpid()
		if hadTerminal {
			target = 0 // our process group, which missed it
		}
		exit.last = func() {
			signal.Reset(s)
			if syscall.Kill(target, s) == nil {
				time.Sleep(time.Second) // for it to arrive
			}
		}
	}
	return exit
}

// become replaces this process with cmd.
func become(cmd *exec.Cmd) error {
	return cannotStart(&os.PathError{Op: "exec", Path: cmd.Path, Err: syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())})
}

func session() int {
	id, _ := unix.Getsid(0) // cannot fail for this process
	return id
}
