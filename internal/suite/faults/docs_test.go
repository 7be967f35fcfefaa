package faults

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryTestThatTheManualNamesExists(t *testing.T) {
	root := os.DirFS("../../..")
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	declared := map[string]bool{}
	require.NoError(t, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	}))

	for _, path := range []string{"docs/guarantees.md", "docs/running-redis.md"} {
		page, err := fs.ReadFile(root, path)
		require.NoError(t, err)
		named := regexp.MustCompile("`(Test\\w+)`").FindAllSubmatch(page, -1)
		require.NotEmpty(t, named, path)
		for _, match := range named {
			assert.True(t, declared[string(match[1])], "%s names %s", path, match[1])
		}
	}
}
