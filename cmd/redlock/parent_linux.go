package main

import "syscall"

// dieWithParent covers the case that the guard is killed together with the wrapper.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
