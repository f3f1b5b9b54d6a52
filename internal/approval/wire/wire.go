// Package wire holds what the three sides of the approval protocol share: its
// subjects, its headers, and a call that outlasts a restart or an election.
package wire

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Version is the version of every message.
const Version = 1

// The subjects. Those that end in a dot are followed by an id.
const (
	Requested = "guardexec.approval.requested."
	Progress  = "guardexec.approval.progress."
	Resolved  = "guardexec.approval.resolved."
	Waiting   = "guardexec.approval.waiting."
	Outcome   = "guardexec.approval.outcome."
	Report    = "guardexec.approval.report."
	List      = "guardexec.approval.list"
	Get       = "guardexec.approval.get."
	Vote      = "guardexec.approval.vote."
	Submit    = "guardexec.approval.submit."
	Cancel    = "guardexec.approval.cancel."
	// Presence is answered by each UI that a person watches, on a subject below Present.
	Presence = "guardexec.approval.presence"
	Present  = "guardexec.approval.present."
)

// The headers.
const (
	// SignatureHeader holds the requester's signature of a request, in base64.
	SignatureHeader = "Guardexec-Signature"
	// RetryHeader says that an earlier try went unanswered, so its effect may
	// have been stored but never announced.
	RetryHeader = "Guardexec-Retry"
	// WaitHeader, on a submission, says for how many more milliseconds a caller
	// waits; 0 says that the last has left. A request's announcement repeats it.
	WaitHeader = "Guardexec-Wait"
)

// Afterlife is how long past its expiry a request can still be looked up.
const Afterlife = 15 * time.Minute

// WaitOf reads a message's WaitHeader.
func WaitOf(message *nats.Msg) (wait time.Duration, said bool) {
	wait, err := time.ParseDuration(message.Header.Get(WaitHeader) + "ms")
	return wait, err == nil
}

// SetWait sets a message's WaitHeader, and returns the message.
func SetWait(message *nats.Msg, wait time.Duration) *nats.Msg {
	message.Header.Set(WaitHeader, strconv.FormatInt(max(0, wait.Milliseconds()), 10))
	return message
}

// IDLength is the number of hex digits in an id.
const IDLength = 8

// IsIDPrefix reports whether text is an id or the start of one.
func IsIDPrefix(text string) bool {
	return text != "" && len(text) <= IDLength && strings.Trim(text, "0123456789abcdef") == ""
}

// The codes of a Refusal.
const (
	Invalid     = "invalid"
	NotFound    = "not-found"
	Ambiguous   = "ambiguous"
	Taken       = "id-taken"
	Limit       = "limit"
	Closed      = "not-pending"
	Ineligible  = "ineligible"
	Duplicate   = "duplicate"
	Unavailable = "unavailable"
)

// Refusal is a broker's reason for not doing what it was asked.
type Refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a Refusal.
func Refuse(code, format string, args ...any) error {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Refused reports whether err is a Refusal with this code.
func Refused(err error, code string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

// Reply is a broker's answer to any call.
type Reply[T any] struct {
	Version int      `json:"v"`
	OK      bool     `json:"ok"`
	Error   *Refusal `json:"error,omitempty"`
	Result  T        `json:"result,omitzero"`
}

// Encode returns the reply, or if the server would not carry that, a refusal that says so.
func (r Reply[T]) Encode(conn *nats.Conn) ([]byte, error) {
	data, err := json.Marshal(r)
	if limit := conn.MaxPayload(); limit > 0 && int64(len(data)) > limit {
		why := fmt.Sprintf("the answer has %d bytes, and the NATS server's max_payload is %d", len(data), limit)
		return json.Marshal(Reply[T]{Version: r.Version, Error: &Refusal{Code: Limit, Message: why}})
	}
	return data, err
}

// Respond answers a call with its result or its error. An error that is no Refusal tells the caller to ask again.
func Respond[T any](conn *nats.Conn, call *nats.Msg, result T, err error) error {
	reply := Reply[T]{Version: Version, OK: err == nil}
	if err == nil {
		reply.Result = result
	} else if !errors.As(err, &reply.Error) {
		reply.Error = &Refusal{Code: Unavailable, Message: err.Error()}
	}
	data, err := reply.Encode(conn)
	if err != nil {
		return err
	}
	return call.Respond(data)
}

// MayAnswer reports whether a message asks for its reply in an inbox. The sender
// picks that subject, and could otherwise borrow the rights of whoever answers.
func MayAnswer(message *nats.Msg) bool { return strings.HasPrefix(message.Reply, "_INBOX.") }

// ListQuery asks for a page of the queue.
type ListQuery struct {
	After string `json:"after,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// Withdrawal cancels a request. The key that signed the request signs it.
type Withdrawal struct {
	Reason    string `json:"reason"`
	Signature []byte `json:"signature"`
}

// NewWithdrawal signs the withdrawal of the request with this digest.
func NewWithdrawal(digest, reason string, key ed25519.PrivateKey) Withdrawal {
	withdrawal := Withdrawal{Reason: strings.ToValidUTF8(reason, "\uFFFD")}
	withdrawal.Signature = ed25519.Sign(key, withdrawal.SignedBytes(digest))
	return withdrawal
}

// SignedBytes is what a Withdrawal of the request with this digest signs.
func (w Withdrawal) SignedBytes(digest string) []byte {
	return []byte("guardexec-cancel-v1\n" + digest + "\n" + w.Reason)
}

// SignedOutcome is a requester's report of what came of an approval.
type SignedOutcome struct {
	// Outcome is JSON text.
	Outcome   string `json:"outcome"`
	Signature []byte `json:"signature"`
}

// SignedBytes is what the report on the request with this digest signs.
func (s SignedOutcome) SignedBytes(digest string) []byte {
	return []byte("guardexec-outcome-v1\n" + digest + "\n" + s.Outcome)
}

// ErrNoBroker reports that a call found no broker that could answer it.
var ErrNoBroker = errors.New("no broker answers")

const (
	// TryDeadline bounds one try. A broker gives up on JetStream a little sooner.
	TryDeadline = 2500 * time.Millisecond
	// absentPatience covers the start of a broker, and electionPatience the
	// election of a JetStream leader while a broker is known to be there.
	absentPatience   = 4 * time.Second
	electionPatience = 15 * time.Second
)

// Call asks a broker, and asks again while none can answer.
func Call[T any](ctx context.Context, conn *nats.Conn, request *nats.Msg) (result T, err error) {
	if request.Header == nil {
		request.Header = nats.Header{}
	}
	start, patience := time.Now(), absentPatience
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		result, err = Try[T](ctx, conn, request)
		switch {
		case ctx.Err() != nil && err != nil:
			return result, context.Cause(ctx)
		case Refused(err, Unavailable):
			patience = electionPatience
			request.Header.Set(RetryHeader, "1")
		case errors.Is(err, context.DeadlineExceeded):
			if violation := conn.LastError(); errors.Is(violation, nats.ErrPermissionViolation) {
				return result, fmt.Errorf("%w: %w", ErrNoBroker, violation)
			}
			patience = max(patience, 3*TryDeadline)
			request.Header.Set(RetryHeader, "1")
		case !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, nats.ErrReconnectBufExceeded):
			return result, err
		}
		if time.Since(start) > patience {
			return result, fmt.Errorf("%w: %s", ErrNoBroker, strings.TrimPrefix(err.Error(), "context "))
		}
		time.Sleep(pause)
	}
}

// Try is one attempt of Call.
func Try[T any](ctx context.Context, conn *nats.Conn, request *nats.Msg) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, TryDeadline)
	defer cancel()
	answer, err := conn.RequestMsgWithContext(ctx, request)
	if errors.Is(err, nats.ErrMaxPayload) {
		return result, fmt.Errorf("%w: the message has %d bytes, and the NATS server's max_payload is %d", err, len(request.Data), conn.MaxPayload())
	} else if err != nil {
		return result, err
	}
	var reply Reply[T]
	err = json.Unmarshal(answer.Data, &reply)
	switch {
	case reply.Version > Version:
		return result, fmt.Errorf("the broker speaks version %d of the protocol and this build version %d: upgrade it", reply.Version, Version)
	case err != nil:
		return result, fmt.Errorf("the broker's answer cannot be read: %w", err)
	case reply.Error != nil:
		return reply.Result, reply.Error
	case !reply.OK:
		return result, errors.New("the broker's answer is neither a result nor a refusal")
	}
	return reply.Result, nil
}
