package release

import (
	"context"
	"fmt"
	"strings"
)

// Tool is a release of a program that Kubernetes runs on, as its makers publish it on GitHub.
type Tool struct {
	Name, Version string
	// file and sums name the download and its checksums. {version} and {arch} are filled in.
	repository, file, sums string
}

// Containerd and Runc are those of kind's own node images.
var (
	Containerd = Tool{
		Name: "containerd", Version: "2.3.4", repository: "containerd/containerd",
		file: "containerd-static-{version}-linux-{arch}.tar.gz",
		sums: "containerd-static-{version}-linux-{arch}.tar.gz.sha256sum",
	}
	Runc = Tool{
		Name: "runc", Version: "1.4.3", repository: "opencontainers/runc", file: "runc.{arch}", sums: "runc.sha256sum",
	}
)

// ContainerdAt names a release of containerd. Most patches of 1.6 have no static build.
func ContainerdAt(version string) Tool {
	tool := Containerd
	if tool.Version = version; strings.HasPrefix(version, "1.6.") {
		tool.file = strings.Replace(tool.file, "-static", "", 1)
		tool.sums = tool.file + ".sha256sum"
	}
	return tool
}

// Etcd names a release of etcd.
func Etcd(version string) Tool {
	return Tool{
		Name: "etcd", Version: version, repository: "etcd-io/etcd",
		file: "etcd-v{version}-linux-{arch}.tar.gz", sums: "SHA256SUMS",
	}
}

func (t Tool) String() string { return t.Name + " " + t.Version }

// Packed says whether the download is a .tar.gz, and not the program itself.
func (t Tool) Packed() bool { return strings.HasSuffix(t.file, ".tar.gz") }

func github() *site { return siteOf("RELAPSE_GITHUB_URL", "https://github.com") }

// ToolSource is where tools come from. It is empty if downloads are off.
func ToolSource() string {
	if from := github(); from != nil {
		return from.url
	}
	return ""
}

// Download saves the tool's archive or binary for a Linux architecture at target.
func (t Tool) Download(ctx context.Context, arch, target string) error {
	from := github()
	if from == nil {
		return fmt.Errorf("%s cannot be downloaded, since RELAPSE_NO_PULL is set", t)
	}
	filled := strings.NewReplacer("{version}", t.Version, "{arch}", arch)
	folder := fmt.Sprintf("%s/releases/download/v%s/", t.repository, t.Version)
	return from.download(ctx, folder+filled.Replace(t.file), folder+filled.Replace(t.sums), target)
}
