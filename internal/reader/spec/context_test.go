package spec

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func repositoryHost(more map[string]string) fakeMachine {
	host := exampleHost()
	maps.Copy(host.files, map[string]string{
		"/ws/.git/HEAD":             "ref: refs/heads/topic\n",
		"/ws/.git/refs/heads/src":   "",
		"/ws/.git/packed-refs":      "0123 refs/heads/main\n0123 refs/heads/fix/chart.js\n",
		"/ws/.git/config":           "[remote \"origin\"]\n\turl = https://u:token@example.com/a.git\n[remote \"fork\"]\n\turl = git@example.com:b.git\n[branch \"wip\"]\n\tremote = fork\n",
		"/ws/.git/worktrees/w/HEAD": "ref: refs/heads/wip\n", "/ws/.git/worktrees/w/commondir": "../..\n",
		"/w/.git": "gitdir: ../ws/.git/worktrees/w\n",
	})
	maps.Copy(host.files, more)
	return host
}

func TestGitContextNamesTheBranchAndRemoteActedOn(t *testing.T) {
	t.Parallel()
	const origin, fork = "https://example.com/a.git", "git@example.com:b.git"
	for line, want := range map[string]Context{
		"git -C src commit":                     {GitBranch: "topic", GitRemote: "origin", GitRemoteURL: origin},
		"git push origin HEAD":                  {GitBranch: "topic", GitRemote: "origin", GitRemoteURL: origin},
		"git push fork +HEAD:refs/heads/main":   {GitBranch: "main", GitRemote: "fork", GitRemoteURL: fork},
		"git push --all":                        {GitRemote: "origin", GitRemoteURL: origin},
		"git push origin a b":                   {GitRemote: "origin", GitRemoteURL: origin},
		"git push $q $q":                        {},
		"git push https://t@example.com/c main": {GitBranch: "main", GitRemoteURL: "https://example.com/c"},
		"git -C /w push":                        {GitBranch: "wip", GitRemote: "fork", GitRemoteURL: fork},
		"git -C /tmp status":                    {},
		"git -C $q status":                      {},
		"ls":                                    {},
	} {
		if got := Builtin().Read(callOf(t, line, repositoryHost(nil))).Context; got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestSwitchingBranchOutdatesTheContext(t *testing.T) {
	t.Parallel()
	if got := Builtin().Read(callOf(t, "git switch main", repositoryHost(nil))).Outdates; !slices.Equal(got, []string{"/ws/.git/HEAD"}) {
		t.Errorf("got %q", got)
	}
}

func TestGitOperandsAreReadAgainstTheRepository(t *testing.T) {
	t.Parallel()
	checkExamples(t, Builtin(), repositoryHost(nil), `
		git checkout src => changes-repo
		git checkout fix/chart.js => changes-repo
		git checkout README.md => changes-repo discards-work
		git checkout -B main => changes-repo discards-work
		git switch -C new => changes-repo
		git branch -M main => changes-repo discards-work`)
}

func TestGitAliasesComeFromConfigurationFiles(t *testing.T) {
	t.Parallel()
	host := repositoryHost(map[string]string{
		"/home/u/.gitconfig": "[Alias] st = status -s ; short\r\n\tnuke = \"!git clean \\\n-fd # all\"\n\tstatus = push\n[include]\n\tpath = more\n",
		"/home/u/more":       "[alias]\nUP = push --force",
	})
	checkExamples(t, Builtin(), host, `
		git -C src st -b => wraps runs(git -C src status -s -b)
		git nuke => wraps runs(sh -c git clean -fd # all nuke)
		git up => wraps runs(git push --force)
		git status => read-only`)
	host.env["GIT_CONFIG_COUNT"] = "1"
	checkExamples(t, Builtin(), host, "git st => unknown")
}

func TestKubeAndCloudContextsComeFromFlagsEnvironmentAndFiles(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"/home/u/.kube/config":                 "current-context: dev\ncontexts:\n- {name: dev, context: {namespace: web}}\n- {name: prod, context: {}}\n",
		"/other":                               "current-context: prod",
		"/home/u/.config/gcloud/active_config": "staging\n",
	}
	for _, c := range []struct {
		env, line string
		want      Context
	}{
		{"", "kubectl get pods", Context{KubeContext: "dev", KubeNamespace: "web"}},
		{"", "kubectl --context prod get pods", Context{KubeContext: "prod", KubeNamespace: "default"}},
		{"", "kubectl get pods -n $q", Context{KubeContext: "dev"}},
		{"", "kubectl get pods --kubeconfig $q -n a", Context{KubeNamespace: "a"}},
		{"KUBECONFIG=/other:/home/u/.kube/config", "kubectl get pods", Context{KubeContext: "prod", KubeNamespace: "default"}},
		{"", "aws s3 ls", Context{CloudProfile: "default"}},
		{"AWS_PROFILE=a", "aws s3 ls", Context{CloudProfile: "a"}},
		{"AWS_PROFILE=a", "aws s3 ls --profile b", Context{CloudProfile: "b"}},
		{"AWS_ACCESS_KEY_ID=k", "aws s3 ls", Context{}},
		{"", "gcloud projects list", Context{CloudProfile: "staging"}},
	} {
		host := repositoryHost(files)
		name, value, _ := strings.Cut(c.env, "=")
		host.env[name] = value
		if got := Builtin().Read(callOf(t, c.line, host)).Context; got != c.want {
			t.Errorf("%s %s: got %+v, want %+v", c.env, c.line, got, c.want)
		}
	}
}

func TestTheTopOfARepositoryIsKnownUnlessItIsConfigured(t *testing.T) {
	t.Parallel()
	const line = "git rev-parse --show-toplevel"
	if got := Builtin().Read(callOf(t, line, repositoryHost(nil))).Prints; !got.Exact || got.Text != "/ws\n" {
		t.Errorf("got %+v", got)
	}
	moved := repositoryHost(map[string]string{"/ws/.git/config": "[core]\nworktree = /\n"})
	if got := Builtin().Read(callOf(t, line, moved)).Prints; got.Exact {
		t.Errorf("got %+v", got)
	}
}
