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
// sent once and never repeated.
package node
