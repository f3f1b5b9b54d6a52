// Package service is guardexec's background process, and the way to reach NATS.
//
// To talk on NATS, call [Connect], which starts the service if the embedded
// server is needed, or [ConnectIfRunning], which never does. To run something
// inside the service, write a [Task] and list it in package engine. The
// embedded NATS server itself is package server, which no client links.
//
// One service runs for each state directory. It holds a file lock for as long
// as it lives, and says in a file beside the lock where it listens.
package service
