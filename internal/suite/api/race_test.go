//go:build unix && race

package api

// slowdown divides the size of the heavy tests, which the race detector makes far slower.
const slowdown = 10
