package release

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/cache"
)

func TestRanges(t *testing.T) {
	c, err := cache.OpenAt(t.Context(), t.TempDir())
	assert.NilError(t, err)
	all, err := (&Catalogue{cache: c, official: mirror(t)}).List(t.Context())
	assert.NilError(t, err)
	for word, want := range map[string]string{
		"all": "[1.17.0 1.18.0 1.18.1]", "1.17+": "[1.17.0 1.18.1]", "v1.18+": "[1.18.1]",
	} {
		assert.Check(t, IsRange(word), word)
		releases, err := Range(all, word)
		assert.NilError(t, err)
		assert.Equal(t, fmt.Sprint(releases), want)
	}
	_, err = Range(all, "1.19+")
	assert.ErrorIs(t, err, ErrUnknown)
	for _, word := range []string{"1.18", "1.18.1+", "1.18.1+abc", "+"} {
		assert.Check(t, !IsRange(word), word)
	}
}
