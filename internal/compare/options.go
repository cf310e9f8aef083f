package compare

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/wholefile"
)

// Options says what to compare.
type Options struct {
	Source   app.Source
	From, To string
	// Next, if set, has the paths of the application's next release. That is tried on Kubernetes, or on the newest.
	Next       []string
	Kubernetes string
	// Upgrade takes one cluster from the one to the other, and All keeps the differences that are normal.
	Upgrade, All bool
	// Timeout and Watch are those of the probe.
	Timeout, Watch time.Duration
	// Probes are requests as a person writes them, and AllowOutage is the longest gap that is accepted.
	Probes      []string
	AllowOutage time.Duration
	// Out, if set, is a new folder for a scenario that a bisect can use.
	Out string
}

func (o Options) check() (err error) {
	switch moves := len(o.Next) > 0; {
	case moves && (o.From+o.To != "" || o.Upgrade):
		return errors.New(
			"--next stays on one release of Kubernetes; name it with -k, and leave out --from, --to and --upgrade")
	case moves && slices.Contains(o.Next, "-") && slices.Contains(o.Source.Paths, "-"):
		return errors.New("standard input can be read only once; save one of the two in a file")
	case !moves && o.Kubernetes != "":
		return errors.New("-k goes with --next; name two releases with --from and --to")
	case !moves && (o.From == "" || o.To == ""):
		return errors.New("compare needs both releases, like --from 1.33 --to 1.34, or your own next one with --next")
	case o.Timeout < 5*time.Second || o.Watch <= 0:
		return errors.New("--timeout must be at least 5s, and --watch above 0")
	case o.AllowOutage < 0:
		return errors.New("--allow-outage cannot be below 0")
	case o.Out != "":
		err = wholefile.CheckNewFolder(o.Out)
	}
	named := slices.DeleteFunc([]string{o.From, o.To, o.Kubernetes}, func(word string) bool { return word == "" })
	err = errors.Join(err, run.CheckReleases(named...))
	from, fromErr := release.ParseVersion(o.From)
	to, toErr := release.ParseVersion(o.To)
	// A minor stands for its newest patch, which is known only later.
	if err == nil && o.Upgrade && fromErr == nil && toErr == nil && (to.Patch >= 0 || to.Minor != from.Minor) {
		return checkOrder(from, to)
	}
	return err
}

func checkOrder(from, to release.Version) error {
	if to.Compare(from) < 0 {
		return fmt.Errorf("going from %s to %s is a downgrade, which Kubernetes does not support; "+
			"swap --from and --to, or leave out --upgrade", from, to)
	}
	return nil
}
