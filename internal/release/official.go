package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const officialURL = "https://dl.k8s.io/release"

// official is the Kubernetes project's downloads, or a mirror of them.
type official struct {
	url, arch string
	// pause is the first wait between tries.
	pause time.Duration
}

func newOfficial(url, arch string) *official {
	return &official{url: strings.TrimSuffix(url, "/"), arch: arch, pause: time.Second}
}

func (o *official) ID() string { return o.url + "/" + o.arch }

// list takes each minor's newest patch from its marker file; the patches before it all exist.
func (o *official) list(ctx context.Context) ([]Version, error) {
	newest, err := o.marker(ctx, "stable.txt")
	var versions []Version
	for minor := OldestMinor; minor <= newest.Minor && err == nil; minor++ {
		var last Version
		last, err = o.marker(ctx, fmt.Sprintf("stable-1.%d.txt", minor))
		for patch := 0; patch <= last.Patch; patch++ {
			versions = append(versions, Version{Minor: minor, Patch: patch})
		}
	}
	return versions, err
}

func (o *official) marker(ctx context.Context, name string) (Version, error) {
	text, err := o.firstWord(ctx, name)
	if err != nil {
		return Version{}, err
	}
	return ParseVersion(text)
}

func (o *official) Fetch(ctx context.Context, v Version, names []string, scratch string) (map[string]string, error) {
	paths := map[string]string{}
	for _, name := range names {
		remote := fmt.Sprintf("v%s/bin/linux/%s/%s", v, o.arch, name)
		want, err := o.firstWord(ctx, remote+".sha256")
		if err != nil {
			return nil, err
		}
		paths[name] = filepath.Join(scratch, name)
		if err := o.get(ctx, remote, func(body io.Reader) error { return save(body, paths[name], want) }); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func save(body io.Reader, path, checksum string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o700)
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

func (o *official) firstWord(ctx context.Context, remote string) (word string, err error) {
	err = o.get(ctx, remote, func(body io.Reader) error {
		_, err := fmt.Fscan(io.LimitReader(body, 1024), &word)
		return err
	})
	return word, err
}

// get tries again after anything but a 404, a body that is cut short or damaged included.
func (o *official) get(ctx context.Context, remote string, read func(io.Reader) error) error {
	url := o.url + "/" + remote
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
			return backoff.Permanent(ErrUnknown)
		}
		return errors.New(response.Status)
	}
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(o.pause), backoff.WithMaxElapsedTime(0))
	if err := backoff.Retry(try, backoff.WithContext(backoff.WithMaxRetries(pauses, 3), ctx)); err != nil {
		return fmt.Errorf("downloading %s: %w", url, err)
	}
	return nil
}
