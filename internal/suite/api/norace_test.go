//go:build unix && !race

package api

const slowdown = 1
