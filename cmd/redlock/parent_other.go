//go:build unix && !linux

package main

import "syscall"

// dieWithParent leaves it to the guard: only Linux can do more.
func dieWithParent(*syscall.SysProcAttr) {}
