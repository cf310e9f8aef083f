package release

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
)

// serve puts files on loopback, and names that server in a variable.
func serve(t *testing.T, variable string, files map[string]string) *httptest.Server {
	t.Helper()
	folder := fstest.MapFS{}
	for name, content := range files {
		folder[name] = &fstest.MapFile{Data: []byte(content)}
	}
	server := httptest.NewServer(http.FileServerFS(folder))
	t.Cleanup(server.Close)
	t.Setenv(variable, server.URL)
	return server
}

// publish serves the first release of each minor up to 1.35, and also 1.34.1 to 1.34.3 and 1.36.0-rc.1.
func publish(t *testing.T) *httptest.Server {
	t.Helper()
	files := map[string]string{"stable.txt": "v1.35.0"}
	for minor := OldestMinor; minor <= 35; minor++ {
		files[fmt.Sprintf("stable-1.%d.txt", minor)] = fmt.Sprintf("v1.%d.0", minor)
	}
	files["stable-1.34.txt"] = "v1.34.3"
	for _, v := range []string{"1.34.3", "1.36.0-rc.1"} {
		files["v"+v+"/bin/linux/amd64/kubelet.sha256"] = "00"
	}
	return serve(t, "RELAPSE_RELEASE_URL", files)
}

func impatient(c *cache.Cache) *Catalogue {
	catalogue := NewCatalogue(c, "amd64")
	catalogue.official.pause = 1
	return catalogue
}

func resolve(t *testing.T, c *Catalogue, text string) (string, error) {
	t.Helper()
	v, err := ParseVersion(text)
	assert.NilError(t, err)
	rel, err := c.Resolve(t.Context(), v)
	return fmt.Sprintf("%s %T", rel, rel.Source), err
}

func TestMicromambaHidesNoRelease(t *testing.T) {
	c := withMicromamba(t)
	publish(t)
	catalogue := impatient(c)
	for text, want := range map[string]string{
		"1.34.2": "1.34.2 *release.conda", "1.34": "1.34.3 *release.official", "1.35": "1.35.0 *release.official",
		"1.36.0-rc.1": "1.36.0-rc.1 *release.official",
	} {
		got, err := resolve(t, catalogue, text)
		assert.Check(t, err)
		assert.Check(t, cmp.Equal(got, want))
	}
	all, err := catalogue.List(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, fmt.Sprint(all[len(all)-6:]), "[1.33.0 1.34.0 1.34.1 1.34.2 1.34.3 1.35.0]")
	assert.Equal(t, all[len(all)-3].Source.ID(), catalogue.conda.ID())
}

func TestOnlyAReleaseThatMayExistIsAReasonToSkip(t *testing.T) {
	c := withMicromamba(t)
	_, err := resolve(t, NewCatalogue(c, "amd64"), "1.34.3")
	assert.Check(t, cmp.ErrorIs(err, ErrUnknown))
	assert.Check(t, failure.Is[*failure.Unsupported](err))

	publish(t)
	for _, text := range []string{"1.34.30", "1.43"} {
		_, err := resolve(t, impatient(c), text)
		assert.Check(t, cmp.ErrorIs(err, ErrUnknown), text)
		assert.Check(t, !failure.Is[*failure.Unsupported](err), text)
	}
}

func TestReleasesWithTheDownloadsOutOfReach(t *testing.T) {
	c := withMicromamba(t)
	publish(t).Close()
	catalogue := impatient(c)
	var said strings.Builder
	for range 2 {
		all, err := catalogue.List(progress.WithSink(t.Context(), progress.Printer(&said)))
		assert.NilError(t, err)
		assert.Equal(t, fmt.Sprint(all), "[1.34.0 1.34.1 1.34.2]")
	}
	assert.Equal(t, strings.Count(said.String(), "releases may be missing"), 1)

	_, err := resolve(t, catalogue, "1.35")
	assert.ErrorContains(t, err, "stable.txt")
	got, err := resolve(t, catalogue, "1.34.3")
	assert.NilError(t, err)
	assert.Equal(t, got, "1.34.3 *release.official")
}

func TestAToolIsCheckedAgainstItsOwnLine(t *testing.T) {
	sum := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	const (
		runc       = "opencontainers/runc/releases/download/v1.4.3/"
		containerd = "containerd/containerd/releases/download/v2.3.4/"
		etcd       = "etcd-io/etcd/releases/download/v3.6.5/"
		archive    = "containerd-static-2.3.4-linux-arm64.tar.gz"
	)
	serve(t, "RELAPSE_GITHUB_URL", map[string]string{
		runc + "runc.arm64": "runc",
		runc + "runc.sha256sum": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" +
			sum("other") + "  runc.amd64\n" + sum("runc") + "  runc.arm64\n-----BEGIN PGP SIGNATURE-----\n",
		containerd + archive:                    "containerd",
		containerd + archive + ".sha256sum":     sum("containerd") + "  " + archive + "\n",
		etcd + "etcd-v3.6.5-linux-arm64.tar.gz": "etcd",
		etcd + "SHA256SUMS":                     sum("etcd") + "  etcd-v3.6.5-linux-arm64.tar.gz\n",
	})
	target := filepath.Join(t.TempDir(), "download")
	for _, tool := range []Tool{Runc, Containerd, Etcd("3.6.5")} {
		assert.NilError(t, tool.Download(t.Context(), "arm64", target))
		content, err := os.ReadFile(target)
		assert.NilError(t, err)
		assert.Equal(t, string(content), tool.Name)
	}
	assert.ErrorContains(t, Runc.Download(t.Context(), "riscv64", target), "no checksum of runc.riscv64")

	t.Setenv("RELAPSE_GITHUB_URL", "")
	t.Setenv("RELAPSE_NO_PULL", "1")
	assert.Equal(t, ToolSource(), "")
}
