// Package binding pins down what an approval is for.
package binding

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strconv"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Subject is a command as it would run.
type Subject struct {
	Input policy.Input
	// Argv is set if the command runs without a shell.
	Argv  []string
	Stdin string
	// Temp, if set, is the directory that the command sees as /tmp.
	Temp string
}

// Binding is the state of a subject at one moment.
type Binding struct {
	// Digest covers all that decides what would run.
	Digest string
	// Series is Digest without the files, so it is shared by the requests for
	// one command whose script keeps being edited.
	Series   string
	Files    []broker.File
	Contexts []string

	secret []byte
}

// Pin returns a digest of text that only this requester can compute, so it can
// stand in a grant for something that must not be stored or guessed.
func (b Binding) Pin(text string) string {
	sum := hmac.New(sha256.New, b.secret)
	write(sum, "guardexec-pin-v1", text)
	return "hmac:" + hex.EncodeToString(sum.Sum(nil))
}

// Take reads the subject's files and binds it. The digests are keyed with a
// secret of the requester's, so they tie the binding to the requester, and
// nobody can test guesses at a password in the environment against them.
func Take(ctx context.Context, subject Subject, secret []byte) (Binding, error) {
	files, err := readFiles(ctx, subject.Input.Facts.Files)
	if err == nil && subject.Temp != "" {
		files, err = withTemp(ctx, files, subject.Temp)
	}
	if err != nil {
		return Binding{}, err
	}
	bound := Binding{Files: files, Contexts: []string{}, secret: secret}
	for _, command := range subject.Input.Facts.Commands {
		bound.Contexts = append(bound.Contexts, Contexts(command.Context)...)
	}
	slices.Sort(bound.Contexts)
	bound.Contexts = withNetwork(slices.Compact(bound.Contexts), subject.Input.Request)

	request, sum := subject.Input.Request, hmac.New(sha256.New, secret)
	write(sum, "guardexec-binding-v1", request.Agent, request.Workspace, request.Command, request.Cwd.Path, subject.Stdin,
		request.Target, request.Node, strconv.FormatBool(request.Elevated))
	write(sum, subject.Argv...)
	write(sum, slices.Sorted(slices.Values(request.SecretRefs))...)
	write(sum, bound.Contexts...)
	for _, name := range slices.Sorted(maps.Keys(request.Env)) {
		write(sum, name, request.Env[name])
	}
	write(sum)
	bound.Series = hex.EncodeToString(sum.Sum(nil))
	for _, file := range files {
		write(sum, file.Path, State(file))
	}
	bound.Digest = hex.EncodeToString(sum.Sum(nil))
	return bound, nil
}

// write gives every list and string its length, so that no two differ only in
// where one part ends. JSON would not do: it replaces invalid UTF-8.
func write(sum hash.Hash, parts ...string) {
	fmt.Fprintf(sum, "%d[", len(parts))
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
}

// Contexts puts in words where a command would act.
func Contexts(context parse.Context) (lines []string) {
	for _, part := range [][2]string{
		{"git branch", context.GitBranch}, {"git remote", context.GitRemote}, {"git remote URL", context.GitRemoteURL},
		{"kube context", context.KubeContext}, {"kube namespace", context.KubeNamespace}, {"cloud profile", context.CloudProfile},
		{"kube server", context.KubeServer}, {"Terraform workspace", context.TerraformWorkspace},
	} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+tokenmask.Value(part[1]))
		}
	}
	return lines
}

// Difference says how a binding differs from the one that a request was made with.
func (b Binding) Difference(request *broker.Request) string {
	was := map[string]string{}
	for _, file := range request.Files {
		was[file.Path] = State(file)
	}
	var changed []string
	for _, file := range b.Files {
		if state, bound := was[file.Path]; bound && state != State(file) {
			return file.Path + " changed"
		} else if !bound {
			changed = append(changed, "the command now uses "+file.Path)
		}
		delete(was, file.Path)
	}
	for _, path := range slices.Sorted(maps.Keys(was)) {
		changed = append(changed, "the command no longer uses "+path)
	}
	for _, line := range request.Contexts {
		if !slices.Contains(b.Contexts, line) {
			changed = append(changed, fmt.Sprintf("its context (%s) changed", line))
		}
	}
	return append(changed, "its directory, workspace, target or context changed")[0]
}
