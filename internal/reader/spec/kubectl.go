package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// KubernetesFamily holds the programs that choose a cluster by themselves.
const KubernetesFamily = "kubernetes"

// readKubectlExec exists because kubectl's own flags may follow the pod's name,
// where other wrappers have already started on the command.
func readKubectlExec(r *run) {
	pod, command := literal("pod"), r.Operands
	if r.dashes != 0 && len(command) > 0 {
		pod, command = command[0], command[max(1, r.dashes):]
	}
	r.assign("remote", pod)
	r.start(command)
}

type kubeConfig struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Namespace, Cluster string }
	}
	Clusters []struct {
		Name    string
		Cluster struct{ Server string }
	}
}

func readKubeContext(r *run) {
	context, namespace := r.rawSetting("kube-context"), r.rawSetting("kube-namespace")
	redirected := r.has("--cluster", "--server", "--kube-apiserver") || len(r.suspects) > 0
	if r.call.Program == "helm" {
		context, namespace = r.rawSetting("kube-context", "HELM_KUBECONTEXT"), r.rawSetting("kube-namespace", "HELM_NAMESPACE")
		redirected = redirected || r.rawSetting("", "HELM_KUBEAPISERVER") != ""
	}
	merged, changed := r.mergeKubeConfigs()
	context = cmp.Or(context, merged.Current)
	for _, entry := range merged.Contexts {
		if entry.Name == context && namespace == "" {
			namespace = cmp.Or(entry.Context.Namespace, "default")
		}
	}
	if !changed && len(r.suspects) == 0 {
		r.findCluster(merged, context)
	}
	// The name of a context then no longer says which cluster is reached.
	if redirected || changed {
		context = ""
	}
	if r.Unsettled = changed; changed {
		r.noteContextFiles(r.kubeConfigFiles()...)
	}
	r.Context.KubeContext, r.Context.KubeNamespace = r.settled(context), r.settled(namespace)
}

// findCluster follows a context to its server. A flag can replace either step.
func (r *run) findCluster(config kubeConfig, context string) {
	var cluster, server string
	// The first entry of a name wins.
	for _, entry := range slices.Backward(config.Contexts) {
		if entry.Name == context {
			cluster = entry.Context.Cluster
		}
	}
	if named, given := r.value("--cluster"); given || r.has("--cluster") {
		cluster = named.Text
	}
	for _, entry := range slices.Backward(config.Clusters) {
		if entry.Name == cluster {
			server = entry.Cluster.Server
		}
	}
	if address := r.rawSetting("", "HELM_KUBEAPISERVER"); address != "" && r.call.Program == "helm" {
		cluster, server = "", address
	}
	for _, flag := range []string{"--server", "--kube-apiserver"} {
		if address, _ := r.value(flag); r.has(flag) {
			cluster, server = "", address.Text
		}
	}
	r.Context.KubeCluster, r.Context.KubeServer = knownOrEmpty(cluster), withoutCredentials(knownOrEmpty(server))
}

func (r *run) kubeConfigFiles() []string {
	files := cmp.Or(r.rawSetting("kube-config", "KUBECONFIG"), r.fixedPath("~/.kube/config").Text)
	return strings.FieldsFunc(files, func(c rune) bool { return c == ':' })
}

// mergeKubeConfigs lets the first file that sets a value win, as kubectl does.
// It reports whether a file may be there whose content cannot be known.
func (r *run) mergeKubeConfigs() (merged kubeConfig, changed bool) {
	for _, name := range r.kubeConfigFiles() {
		if strings.Contains(name, Hole) {
			return kubeConfig{Current: Hole}, false
		}
		content, known := r.optionalFile(name)
		if !known && name != "/dev/null" {
			return kubeConfig{}, true
		}
		var config kubeConfig
		if err := bounded.YAML([]byte(content), &config); err != nil {
			return kubeConfig{}, errors.Is(err, bounded.ErrLimit) // kubectl has no such limit
		}
		merged.Current = cmp.Or(merged.Current, config.Current)
		merged.Contexts = append(merged.Contexts, config.Contexts...)
		merged.Clusters = append(merged.Clusters, config.Clusters...)
	}
	return merged, false
}

// Other programs that switch the context, and the words with which any does.
const (
	kubeSwitchers   = "kubie,kubeswitch,switcher,kubecm,kctx,kns,kubectl-ctx,kubectl-ns"
	kubeSwitchWords = "*kubeconfig,get-credentials,use-context,kube"
	// These change settings or a cluster, but no kubeconfig.
	kubeBystanders = "helm repo*,helm registry*,kustomize *,kind load*,minikube image*,k3d image*"
)

func (r *run) rewritesKubeConfig() bool {
	switch {
	case r.does(ReadOnly), r.does(Queries), r.does(Wraps):
		return false
	case r.Family == KubernetesFamily && r.Known && matchWord(kubeBystanders, r.call.Program+" "+r.subcommand()) > 0:
		return false
	case r.Family == KubernetesFamily:
		// A plugin such as ctx may switch it, and so does a tool that makes a cluster.
		return !r.Known || r.does(ChangesSettings) || r.context != "kube" && !r.does(Builds) && !r.does(DryRun)
	}
	return matchWord(kubeSwitchers, r.call.Program) > 0 ||
		slices.ContainsFunc(r.call.Args, func(arg Arg) bool { return matchWord(kubeSwitchWords, arg.Text) > 0 }) && !r.does(Edits)
}
