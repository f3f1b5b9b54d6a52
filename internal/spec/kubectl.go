package spec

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
