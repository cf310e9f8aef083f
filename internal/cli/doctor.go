package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/doctor"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/report"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check this host, and say how to fix what it lacks", Args: cobra.NoArgs}
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := cache.Open(cmd.Context())
		if err != nil {
			return failure.AsInfrastructure(err)
		}
		found, out := doctor.Examine(cmd.Context(), c), cmd.OutOrStdout()
		if *format == "json" {
			err = report.WriteJSON(out, found)
		} else {
			for _, check := range found.Checks {
				fmt.Fprintf(out, "%-5s %-15s %s\n", check.Status, check.Name, check.Detail)
				if check.Fix != "" {
					fmt.Fprintf(out, "%21s %s\n", "fix:", check.Fix)
				}
			}
		}
		if found.Failed() {
			return &exit{report.ExitUndecided, err}
		}
		return failure.AsInfrastructure(err)
	}
	return cmd
}
