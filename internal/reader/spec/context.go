package spec

import (
	"path"
	"strings"
)

// contextReader returns nil for a name that is no kind of context.
//
// Context is read from flags, the environment and files. No program is started for it, and a value that cannot be
// known is empty.
func contextReader(name string) func(*run) {
	switch name {
	// The branch, remote and URL, from `.git`, also of a linked worktree. For a push, the branch is the one that it updates,
	// and unknown if there are several. Credentials are cut from the URL.
	case "git":
		return readGitContext
	// The context and namespace, from flags, then the files of `KUBECONFIG` or `~/.kube/config`. Unknown with `--cluster` or
	// `--server`, and after a command that may rewrite those files. A command behind `kubectl exec` inherits it.
	case "kube":
		return readKubeContext
	// The workspace, from `TF_WORKSPACE`, then the one selected for the directory. Unknown for terragrunt.
	case "terraform":
		return readTerraformContext
	// `--profile`, then `AWS_PROFILE`, then `default`. Unknown if the environment holds keys and no flag names a profile.
	case "aws":
		return func(r *run) { r.Context.CloudProfile = r.awsProfile() }
	// `--project`, then the active configuration's name.
	case "gcloud":
		return func(r *run) { r.Context.CloudProfile = r.gcloudProfile() }
	// `--subscription`, then `AZURE_SUBSCRIPTION_ID`.
	case "azure":
		return func(r *run) { r.Context.CloudProfile = r.setting("cloud-profile", "AZURE_SUBSCRIPTION_ID") }
	}
	return nil
}

// rawSetting returns the value of the flag with a role, or else that of the
// first variable that is set. It may hold Holes.
func (r *run) rawSetting(role string, variables ...string) string {
	if arg, given := r.settings[role]; given {
		return arg.Text
	}
	for _, name := range variables {
		if value, _ := r.call.Machine.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

func (r *run) setting(role string, variables ...string) string {
	return r.settled(r.rawSetting(role, variables...))
}

// settled returns a part of the context, and notes one that is chosen only as the request runs.
func (r *run) settled(text string) string {
	r.Unsettled = r.Unsettled || strings.Contains(text, Hole)
	return knownOrEmpty(text)
}

// contextFile returns "" for a file that will not be there, and a Hole for one that cannot be known.
func (r *run) contextFile(name string) string {
	if text, known := r.optionalFile(name); known {
		return strings.TrimSpace(text)
	}
	r.noteContextFiles(name)
	return Hole
}

func (r *run) noteContextFiles(names ...string) {
	for _, name := range names {
		if file, known := r.call.Machine.Abs(name); known {
			r.ContextFiles = append(r.ContextFiles, file)
		}
	}
}

func knownOrEmpty(text string) string {
	if strings.Contains(text, Hole) {
		return ""
	}
	return text
}

// readFile returns "" for a file that is missing or cannot be known.
func (r *run) readFile(name string) string {
	if strings.Contains(name, Hole) {
		return ""
	}
	content, _ := r.call.Machine.ReadFile(name)
	return string(content)
}

func (r *run) awsProfile() string {
	_, named := r.settings["cloud-profile"]
	if key, _ := r.call.Machine.Getenv("AWS_ACCESS_KEY_ID"); key != "" && !named {
		return "" // keys in the environment beat any profile that it names
	}
	if profile := r.rawSetting("cloud-profile", "AWS_PROFILE", "AWS_DEFAULT_PROFILE"); profile != "" {
		return r.settled(profile)
	}
	return "default"
}

func (r *run) gcloudProfile() string {
	if profile := r.rawSetting("cloud-profile", "CLOUDSDK_ACTIVE_CONFIG_NAME"); profile != "" {
		return r.settled(profile)
	}
	return r.settled(r.contextFile(r.gcloudActiveFile()))
}

func (r *run) gcloudActiveFile() string {
	dir := r.rawSetting("", "CLOUDSDK_CONFIG")
	if dir == "" {
		dir = r.fixedPath("~/.config/gcloud").Text
	}
	return path.Join(dir, "active_config")
}

// noteContextChanges lists the files of a context that the command may switch,
// so that later commands are not taken to act on the old one.
func (r *run) noteContextChanges() {
	if r.mayLeaveBranch() && r.repository().dir != "" {
		r.Outdates = append(r.Outdates, r.repository().dir+"/HEAD")
	}
	if r.call.Program == "git" && matchWord("clone,worktree add", r.subcommand()) > 0 {
		for _, made := range r.Paths {
			r.Outdates = append(r.Outdates, r.inDir(made.Arg.Text)+"/.git/HEAD")
		}
	}
	if r.rewritesKubeConfig() {
		r.Outdates = append(r.Outdates, r.kubeConfigFiles()...)
	}
	if r.context == "terraform" && matchWord("workspace select,workspace new", r.subcommand()) > 0 {
		r.Outdates = append(r.Outdates, r.terraformWorkspaceFile())
	}
	if r.context == "gcloud" && !r.does(ReadOnly) && !r.does(Queries) && hasWord(texts(r.call.Args), "config,init") {
		r.Outdates = append(r.Outdates, r.gcloudActiveFile())
	}
}
