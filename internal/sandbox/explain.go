package sandbox

import (
	"slices"
	"strings"
)

const (
	networkHint = "the sandbox has no network, which seems to be why the command failed. To ask a person to run it outside, " +
		"add --elevated (\"elevated\": true); the operator can grant the network with [sandbox] network = true or a network rule"
	writeHint = "the sandbox keeps all but the workspace and temp read-only, as well as git's hooks and config and .guardexec, " +
		"which seems to be why the command failed. To ask a person to run it outside, add --elevated (\"elevated\": true); " +
		"the operator can add a path to [sandbox] writable"
)

// Explain returns hints for a command that failed, given the end of its
// output. Programs report both limits in few ways, but this is a guess.
func (s Spec) Explain(output string) []string {
	output = strings.ToLower(output)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(output, phrase) })
	}
	var hints []string
	if !s.Network && says("network is unreachable", "enetunreach", "could not resolve", "couldn't resolve", "unable to resolve",
		"name resolution", "name or service not known", "eai_again", "enotfound", "unknownhostexception", "no such host", "dns error",
		"connection refused", "econnrefused", "failed to connect", "couldn't connect", "could not connect", "dial tcp", "dial udp") {
		hints = append(hints, networkHint)
	}
	if says("read-only file system", "erofs", "device or resource busy", "ebusy") {
		hints = append(hints, writeHint)
	}
	return hints
}
