package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These vectors are a stored format. If they change, an old and a new client
// lock different keys for one name, and both win.

func TestTagsNeverChange(t *testing.T) {
	for slot, want := range map[int]string{0: "1bz", 1: "emj", 5460: "g1m", 12739: "za2", 16383: "hia"} {
		assert.Equal(t, want, Tag(slot))
	}
}

func TestPlacesNeverChange(t *testing.T) {
	for _, want := range []struct {
		name        string
		three, five []int
	}{
		{"order:42", []int{2580, 6335, 14262}, []int{550, 5243, 8184, 11998, 14080}},
		{"{user:7}:cart", []int{4214, 10339, 15415}, []int{1833, 5059, 7930, 10989, 15601}},
		{"{}", []int{2778, 7313, 13459}, []int{3193, 5678, 9549, 12395, 15692}},
		{"{{a}}", []int{3738, 8368, 14646}, []int{2358, 5552, 9536, 12496, 15621}},
	} {
		assert.Equal(t, want.three, Place(want.name, 3), want.name)
		assert.Equal(t, want.five, Place(want.name, 5), want.name)
	}
}

func TestNoSlotsTagOrPlacesEverChange(t *testing.T) {
	var listing []byte
	for slot := range Slots {
		tag := Tag(slot)
		listing = fmt.Appendln(listing, tag, Place(tag, 3), Place(tag, 5))
	}
	digest := sha256.Sum256(listing)
	assert.Equal(t, "1812352e348fc1c0d17f0f49ddb656e9c27eea53d1b48163a296550c0ecf71a5", hex.EncodeToString(digest[:]))
}
