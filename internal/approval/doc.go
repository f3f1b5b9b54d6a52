// Package approval is the side of the machine that will run a command: it asks,
// waits, and decides for itself whether the answer lets the command run.
//
// Its own files are the authority, and NATS only carries messages. For each
// request it keeps a ticket, with the nonce. To redeem one it counts the votes
// against its own roster, has the command judged again, checks the binding, and
// spends the nonce by creating a file that only one process can create.
package approval
