package doctor

import (
	"os"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/layers"
	"github.com/guardexec/guardexec/internal/rules/workbench"
	"github.com/guardexec/guardexec/internal/scope/workspace"
)

// rulesApprovers finds the rules that nobody could approve. The check of the policy has reported any error here.
func (d *doctor) rulesApprovers() {
	dir, _ := os.Getwd()
	found, _ := workspace.Find("", dir, d.dirs.Home, config.Strings(d.settings.Workspace.Extra))
	inForce, _ := layers.InForce(d.settings, found.Root)
	for _, layer := range inForce {
		if problems := workbench.Unanswerable(layer, d.settings); len(problems) > 0 && !layer.Shadow {
			d.add("approvers", Fail, "%v\nCorrect the rule, or list the people in [[approvers]].", problems)
		}
	}
}
