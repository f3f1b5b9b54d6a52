package leak

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// workloadKinds are the Kubernetes resources that hold a container's environment.
var workloadKinds = strings.Fields(`all po pod deploy deployment rs replicaset sts statefulset ds daemonset job cj cronjob rc replicationcontroller`)

// NamesWorkload reports whether an operand of kubectl get, such as pods,svc or deploy/web, names such a resource.
func NamesWorkload(operand string) bool {
	kinds, _, _ := strings.Cut(strings.ToLower(operand), "/")
	return slices.ContainsFunc(strings.Split(kinds, ","), func(kind string) bool {
		kind, _, _ = strings.Cut(kind, ".")
		return slices.Contains(workloadKinds, kind) || slices.Contains(workloadKinds, strings.TrimSuffix(kind, "s"))
	})
}

const (
	sampleContainers = `"containers": [{"name": "web", "image": "web", "ports": 1, "resources": 1,
"env": [{
"name": "API_TOKEN",
"value": "` + sampleValue + `"
}]}]`
	sampleResource = `"metadata": {"name": "web", "namespace": 1, "labels": 1,
"annotations": {"applied": "` + sampleValue + `"}},
"spec": {"replicas": 1, "nodeName": 1, ` + sampleContainers + `,
"template": {"spec": {` + sampleContainers + `}},
"jobTemplate": {"spec": {"template": {"spec": {` + sampleContainers + `}}}}},
"status": {"phase": "Running", "conditions": 1}`
	// sampleWorkload stands for a pod, a deployment or a list of them.
	sampleWorkload = `{` + sampleResource + `,
"items": [{` + sampleResource + `}]}
`
)

// workloadEnvironment finds a path in a template that is, holds or may match the environment.
var workloadEnvironment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\benv\b|\.\.value|\.\*|\b(spec|template|jobTemplate|\w*[cC]ontainers|annotations|metadata)(\[[^\]]*\])?\s*([},]|$)|[{=]\s*[.@$](items(\[[^\]]*\])?)?\s*\}|-file\b`)
})

// OfWorkload is what kubectl get prints of a workload, given its output format and template.
func OfWorkload(format string) Text {
	switch {
	case format == "json":
		return sampleOf(sampleWorkload, markSecret)
	case format == "yaml", format == "kyaml":
		return sampleOf(strings.ReplaceAll(sampleWorkload, `"`, ""), markSecret)
	case workloadEnvironment().MatchString(format):
		return Secret()
	}
	return Text{}
}
