// Package hosttest tests guardexec in front of the real coding agents.
//
// It holds tests only. They run when GUARDEXEC_HOSTS names a folder in which
// npm has installed this directory's package.json; "make test-hosts" does both.
package hosttest
