package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// plainUsage is cobra's usage, with --json in place of --json[=true|false].
func plainUsage(cmd *cobra.Command) error {
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value = plainSwitch{flag.Value}
			}
		})
	}
	return new(cobra.Command).UsageFunc()(cmd)
}

// plainSwitch hides IsBoolFlag, by which pflag picks the long form.
type plainSwitch struct{ pflag.Value }
