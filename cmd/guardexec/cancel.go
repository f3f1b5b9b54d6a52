package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/target/node"
)

func cancelCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Withdraw a request of this machine's that waits for approval",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.config()
			if err != nil {
				return err
			}
			cancelled, err := approval.Requests{Config: settings}.Cancel(cmd.Context(), args[0])
			if err != nil {
				if id, onNode, nodeErr := (node.Caller{Config: settings}).Withdraw(cmd.Context(), args[0]); onNode {
					cancelled.ID, err = id, nodeErr
				}
			}
			if err != nil {
				return err
			}
			if cancelled.Unheard != nil {
				a.say("warning: approvers may still see it, though it can no longer run: %v", cancelled.Unheard)
			}
			_, err = fmt.Fprintf(a.stdout, "request %s is cancelled\n", cancelled.ID)
			return err
		},
	}
}
