package release

import (
	"context"
	"fmt"
	"path/filepath"
)

const officialURL = "https://dl.k8s.io/release"

// official is the Kubernetes project's downloads, or a mirror of them.
type official struct {
	site
	arch string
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
	text, err := o.text(ctx, name)
	if err != nil {
		return Version{}, err
	}
	return ParseVersion(text)
}

func (o *official) remote(v Version, name string) string {
	return fmt.Sprintf("v%s/bin/linux/%s/%s", v, o.arch, name)
}

// find returns errNotFound for a release that was never published. Unlike list, it knows pre-releases.
func (o *official) find(ctx context.Context, v Version) error {
	_, err := o.text(ctx, o.remote(v, "kubelet.sha256"))
	return err
}

func (o *official) Fetch(ctx context.Context, v Version, names []string, scratch string) (map[string]string, error) {
	paths := map[string]string{}
	for _, name := range names {
		paths[name] = filepath.Join(scratch, name)
		if err := o.download(ctx, o.remote(v, name), o.remote(v, name+".sha256"), paths[name]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// DownloadKubectl saves the official kubectl of a release for any platform at target.
func DownloadKubectl(ctx context.Context, v Version, system, arch, target string) error {
	from := siteOf("RELAPSE_RELEASE_URL", officialURL)
	if from == nil {
		return fmt.Errorf("kubectl %s for %s cannot be downloaded, since RELAPSE_NO_PULL is set", v, system)
	}
	remote := fmt.Sprintf("v%s/bin/%s/%s/kubectl", v, system, arch)
	return from.download(ctx, remote, remote+".sha256", target)
}
