package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

var errNotFound = errors.New("404 Not Found")

// site is a server of downloads.
type site struct {
	url string
	// pause is the first wait between tries.
	pause time.Duration
}

// siteOf returns the mirror that a variable names, or else the public site. It is nil if downloads are off.
func siteOf(variable, public string) *site {
	if mirror := os.Getenv(variable); mirror != "" {
		return &site{url: strings.TrimSuffix(mirror, "/"), pause: time.Second}
	}
	if os.Getenv("RELAPSE_NO_PULL") == "1" {
		return nil
	}
	return &site{url: public, pause: time.Second}
}

// download saves a file, and checks it against the published checksums in sums.
func (s *site) download(ctx context.Context, remote, sums, target string) error {
	listing, err := s.text(ctx, sums)
	if err != nil {
		return err
	}
	checksum := checksumOf(path.Base(remote), listing)
	if checksum == "" {
		return fmt.Errorf("%s/%s has no checksum of %s", s.url, sums, path.Base(remote))
	}
	return s.get(ctx, remote, func(body io.Reader) error { return save(body, target, checksum) })
}

// checksumOf reads the output of sha256sum, or a checksum alone.
func checksumOf(file, listing string) string {
	if words := strings.Fields(listing); len(words) == 1 {
		return words[0]
	}
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) == 2 && words[1] == file {
			return words[0]
		}
	}
	return ""
}

func save(body io.Reader, target, checksum string) error {
	file, err := os.OpenFile(target, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), body)
	if got := fmt.Sprintf("%x", hash.Sum(nil)); err == nil && got != checksum {
		err = fmt.Errorf("its SHA-256 is %s, not the published %s", got, checksum)
	}
	return errors.Join(err, file.Close())
}

// text reads a small file. It gives up soon, since a firewall may swallow the request.
func (s *site) text(ctx context.Context, remote string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var content []byte
	err := s.get(ctx, remote, func(body io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(body, 64<<10))
		return err
	})
	return strings.TrimSpace(string(content)), err
}

// get tries again after anything but a 404, a body that is cut short or damaged included.
func (s *site) get(ctx context.Context, remote string, read func(io.Reader) error) error {
	url := s.url + "/" + remote
	try := func() error {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return backoff.Permanent(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		switch response.StatusCode {
		case http.StatusOK:
			return read(response.Body)
		case http.StatusNotFound:
			return backoff.Permanent(errNotFound)
		}
		return errors.New(response.Status)
	}
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(s.pause), backoff.WithMaxElapsedTime(0))
	if err := backoff.Retry(try, backoff.WithContext(backoff.WithMaxRetries(pauses, 3), ctx)); err != nil {
		return fmt.Errorf("downloading %s: %w", url, err)
	}
	return nil
}
