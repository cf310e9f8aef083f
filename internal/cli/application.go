package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/app"
)

// addApplicationFlags adds what means the same in each command that takes an application. watch has its default.
func addApplicationFlags(cmd *cobra.Command, source *app.Source, watch *time.Duration) {
	addSourceFlags(cmd, source)
	cmd.Flags().DurationVar(watch, "watch", *watch, "how long to watch the application on each release")
}

func addSourceFlags(cmd *cobra.Command, source *app.Source) {
	f := cmd.Flags()
	f.StringToStringVar(&source.Images, "image", nil,
		"replace an image: FROM=TO, where FROM may lack its tag, or be * for all")
	f.StringArrayVar(&source.ValuesFiles, "values", nil, "a `file` of values for a chart")
	f.StringVarP(&source.Namespace, "namespace", "n", "",
		"the `namespace` to install a chart in (default: the run's own)")
}
