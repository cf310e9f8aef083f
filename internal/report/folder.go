package report

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/wholefile"
)

// renderings are the files that a results folder has beside File.
var renderings = []struct{ name, format string }{{"junit.xml", "junit"}, {"summary.md", "markdown"},
	{"report.html", "html"}}

// listing is the content of File.
type listing struct {
	*Report
	// Files has the SHA-256 of each rendering, which tells it from a file that somebody has written or changed.
	Files map[string]string `json:"files,omitempty"`
}

// folder is what a results folder holds.
type folder struct {
	dir string
	// earlier has no report if there is none.
	earlier listing
	// foreign names the files that are not relapse's to replace.
	foreign []string
}

// CheckFolder refuses a results folder in which Save would meet a file of somebody's own.
func CheckFolder(ctx context.Context, dir string) error {
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // there is nothing to lose, and Save reports a folder that cannot be made
	}
	defer lock(ctx, dir)()
	return readFolder(dir).refusal()
}

// lock keeps other commands from saving into dir. Where a file system has no locks, each file is still written whole.
func lock(ctx context.Context, dir string) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	held := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	_, _ = held.TryLockContext(ctx, 20*time.Millisecond)
	return func() { _ = held.Unlock() }
}

func readFolder(dir string) *folder {
	f := &folder{dir: dir}
	f.check(File, func(content []byte) bool {
		var found listing
		if json.Unmarshal(content, &found) == nil && found.Report != nil && found.Version > 0 &&
			found.Version <= Version && found.Results != nil {
			f.earlier = found
		}
		return f.earlier.Report != nil
	})
	for _, rendering := range renderings {
		f.check(rendering.name, func(content []byte) bool {
			// From before there were checksums; Save moves it aside.
			if f.earlier.Report != nil && f.earlier.Files == nil {
				return strings.Contains(string(content[:min(len(content), 1024)]), "relapse")
			}
			return f.earlier.Files[rendering.name] == fmt.Sprintf("%x", sha256.Sum256(content))
		})
	}
	return f
}

// check notes a file that has something in it, and is not relapse's own.
func (f *folder) check(name string, isOwn func(content []byte) bool) {
	path := filepath.Join(f.dir, name)
	info, err := os.Lstat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return
	}
	if info.Mode().IsRegular() {
		if content, err := os.ReadFile(path); err == nil && isOwn(content) {
			return
		}
	}
	f.foreign = append(f.foreign, name)
}

func (f *folder) refusal() (err error) {
	for _, name := range f.foreign {
		err = errors.Join(err, fmt.Errorf("%s is not as relapse wrote it, and is never replaced; "+
			"move it, or name another folder with --results", filepath.Join(f.dir, name)))
	}
	return err
}

// Save writes the report into dir, in every format but text. The runs that are listed there stay listed. An earlier
// report that cannot be joined with this one, such as a bisect's, moves into a folder of its own.
func (r *Report) Save(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		defer lock(context.Background(), dir)() // an interrupted command saves its reports too
		err = readFolder(dir).save(r)
	}
	if err != nil {
		return fmt.Errorf("writing the reports: %w", err)
	}
	return nil
}

func (f *folder) save(r *Report) error {
	if slices.Contains(f.foreign, File) {
		return f.refusal()
	}
	saved := listing{Report: r, Files: map[string]string{}}
	if earlier := f.earlier.Report; earlier != nil {
		joined, fits := r.after(earlier)
		if err := f.moveAside(!fits, !fits || f.earlier.Files == nil); err != nil {
			return err
		}
		saved.Report = joined
	}
	problems := f.refusal()
	for _, rendering := range renderings {
		if slices.Contains(f.foreign, rendering.name) {
			continue
		}
		hash := sha256.New()
		err := wholefile.Write(filepath.Join(f.dir, rendering.name), 0o644, func(out io.Writer) error {
			return saved.Write(io.MultiWriter(out, hash), rendering.format)
		})
		if saved.Files[rendering.name] = fmt.Sprintf("%x", hash.Sum(nil)); err != nil {
			saved.Files[rendering.name], problems = f.earlier.Files[rendering.name], errors.Join(problems, err)
		}
	}
	return errors.Join(problems,
		wholefile.Write(filepath.Join(f.dir, File), 0o644, func(out io.Writer) error { return WriteJSON(out, saved) }))
}

// after returns the report with the runs of an earlier one before its own, if that loses nothing of the earlier one.
func (r *Report) after(earlier *Report) (joined *Report, fits bool) {
	kept := slices.DeleteFunc(slices.Clone(earlier.Results), func(old result.Result) bool {
		return slices.ContainsFunc(r.Results, func(now result.Result) bool { return supersedes(now, old) })
	})
	// What a report has besides its runs says what kind it is.
	besides := func(r Report) string {
		r.Results, r.Missing = nil, nil
		text, _ := json.Marshal(r) // plain data
		return string(text)
	}
	if besides(*r) != besides(*earlier) || r.isSearch() && len(kept) > 0 {
		return r, false
	}
	all := *r
	if len(kept) > 0 {
		all.Results = slices.Concat(kept, r.Results)
	}
	return &all, true
}

// supersedes says whether now is the same run as old, or the one that old was cut short of.
func supersedes(now, old result.Result) bool {
	same := now.Seconds == old.Seconds && now.Verdict == old.Verdict && filepath.Base(now.Dir) == filepath.Base(old.Dir)
	return (same || old.Reason == result.Interrupted) && now.Label() == old.Label()
}

// moveAside moves the earlier listing, or its renderings, into a new folder.
func (f *folder) moveAside(listing, rendered bool) error {
	var names []string
	if listing {
		names = append(names, File)
	}
	for _, rendering := range renderings {
		if _, err := os.Stat(filepath.Join(f.dir, rendering.name)); err == nil && rendered &&
			!slices.Contains(f.foreign, rendering.name) {
			names = append(names, rendering.name)
		}
	}
	for n := 1; len(names) > 0; n++ {
		aside := filepath.Join(f.dir, fmt.Sprint("earlier-", n))
		err := os.Mkdir(aside, 0o755)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		for _, name := range names {
			if err == nil {
				err = os.Rename(filepath.Join(f.dir, name), filepath.Join(aside, name))
			}
		}
		return err
	}
	return nil
}
