// Package cluster is the arithmetic of Redis Cluster: which slot a key falls
// in, which slots hold a name's voters, and which master serves each slot.
// It does no I/O.
package cluster

import (
	"strconv"
	"strings"
	"sync"
)

// Slots is the number of hash slots in a Redis Cluster.
const Slots = 16384

// Slot returns the slot of key, as CLUSTER KEYSLOT does.
func Slot(key string) int {
	return int(crc16(hashedPart(key)) % Slots)
}

// Tag returns a short alphanumeric text that hashes to slot, so a key whose
// first braces enclose it lives in that slot. It panics if slot is not in
// [0, Slots).
//
// The text is the smallest number that hashes to slot when written in base 36.
// Stored keys contain it, so it must never change.
func Tag(slot int) string {
	return tags()[slot]
}

var tags = sync.OnceValue(func() *[Slots]string {
	var found [Slots]string
	var digits []byte
	for n, missing := int64(0), Slots; missing > 0; n++ {
		digits = strconv.AppendInt(digits[:0], n, 36)
		if slot := Slot(string(digits)); found[slot] == "" {
			found[slot] = string(digits)
			missing--
		}
	}
	return &found
})

// hashedPart returns the text between the first "{" and the next "}", or the
// whole key if there is none.
func hashedPart(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// crc16 is CRC-16/XMODEM. Its polynomial, x^16 + x^12 + x^5 + 1, is sparse
// enough to divide a byte at a time without a table.
func crc16(text string) uint16 {
	var crc uint16
	for i := range len(text) {
		quotient := crc>>8 ^ uint16(text[i])
		quotient ^= quotient >> 4
		crc = crc<<8 ^ quotient<<12 ^ quotient<<5 ^ quotient
	}
	return crc
}
