// Package node runs commands on another machine, over NATS.
//
// A caller dials a node's name, and one member of its pool answers with a link:
// an ordered byte stream made of NATS messages. Over the link the two speak the
// SSH transport protocol, each with its own Ed25519 key. The requester's
// signature covers randomness that the member chose for this link alone, so
// nothing recorded can be played again, to it or to any other, and there is no
// table of spent requests to lose in a restart.
//
// Each order is an SSH channel, whose window gives flow control. An order is
// sent once and never repeated. One that is held back lapses after two minutes.
// At most 2 MiB of output is on its way; then the command blocks, as on a pipe.
//
// The transport is ML-KEM-768 with X25519, and AES-256-GCM. Nothing passes through
// JetStream, and a requester's login can listen neither on these subjects nor on
// another's inbox:
//
//	guardexec.node.survey                  every member replies with a signed description of itself
//	guardexec.node.<name>.dial[.<member>]  one member replies the same, with the subject of a new link
//	guardexec.node.<name>.link.<random>    the caller's half of a link; the node's half goes to its inbox
//
// If the caller is killed, the node ends the command about two seconds later.
// Input that was cut short gets no end of file, so the command cannot take it for
// the whole. If the node is killed, its commands may first see their input end.
package node
