package image

import (
	"compress/gzip"
	"embed"
	"io/fs"
	"runtime"
)

// prebuilt has the agent in a release build, so that it needs no Go. Other builds compile it when it is first needed.
//
//go:embed all:prebuilt
var prebuilt embed.FS

// PrebuiltAgentName is the file under internal/backend/kind/image/prebuilt that holds the gzipped agent. It has
// the source's key in it, so that one left over from other source is never used.
func PrebuiltAgentName(arch string) string { return "agent-" + arch + "-" + agentKey() + ".gz" }

// CarriesAgent says whether this binary has the agent for its own architecture.
func CarriesAgent() bool {
	_, err := fs.Stat(prebuilt, "prebuilt/"+PrebuiltAgentName(runtime.GOARCH))
	return err == nil
}

// unpackAgent returns fs.ErrNotExist if this binary has none for arch.
func unpackAgent(arch, path string) error {
	packed, err := prebuilt.Open("prebuilt/" + PrebuiltAgentName(arch))
	if err != nil {
		return err
	}
	defer packed.Close()
	content, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	return writeFile(path, content)
}
