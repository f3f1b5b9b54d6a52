package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
)

// exportedByText lists the NAME=value settings that the request itself gives
// the command, as against those of the caller's environment.
func (in *invocation) exportedByText() (settings []string) {
	in.vars.Each(func(name string, v *variable) {
		for _, b := range v.bindings {
			if b.has(exported) && len(b.values) == 1 && !strings.HasPrefix(name, " ") {
				if inherited, set := in.getenv(name); !set || inherited != b.values[0].Text {
					settings = append(settings, name+"="+b.values[0].Text)
				}
			}
		}
	})
	in.spend(len(settings) / 16)
	slices.Sort(settings)
	return settings
}

// inheritContext gives a command in a pod the cluster of the kubectl that starts it.
func (in *invocation) inheritContext() {
	if in.starter != nil && in.remote != "" && in.reading.Family != spec.KubernetesFamily {
		in.Context.KubeContext, in.Context.KubeNamespace = in.starter.Context.KubeContext, in.starter.Context.KubeNamespace
		in.Context.KubeCluster, in.Context.KubeServer = in.starter.Context.KubeCluster, in.starter.Context.KubeServer
		in.Unsettled, in.ContextFiles = in.starter.Unsettled, in.starter.ContextFiles
	}
}
