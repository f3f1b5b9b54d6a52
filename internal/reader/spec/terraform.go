package spec

import (
	"cmp"
	"path"
)

func (r *run) terraformWorkspaceFile() string {
	return r.inDir(path.Join(cmp.Or(r.rawSetting("", "TF_DATA_DIR"), ".terraform"), "environment"))
}

func readTerraformContext(r *run) {
	// terragrunt runs in directories of its own, and an unknown word may be -chdir.
	if r.call.Program == "terragrunt" || len(r.suspects) > 0 {
		return
	}
	if named := r.rawSetting("", "TF_WORKSPACE"); named != "" {
		r.Context.TerraformWorkspace = r.settled(named)
	} else {
		r.Context.TerraformWorkspace = r.settled(cmp.Or(r.contextFile(r.terraformWorkspaceFile()), "default"))
	}
}
