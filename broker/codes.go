package broker

import (
	"errors"

	"github.com/guardexec/guardexec/internal/approval/wire"
)

// The codes of [ErrorCode] that a UI acts on. For the others it shows the error.
const (
	// CodeNotFound may pass: a requester submits a pending request again to a broker that has lost it.
	CodeNotFound = wire.NotFound
	// CodeDuplicate says that this very vote is stored already.
	CodeDuplicate = wire.Duplicate
)

// ErrorCode returns the code with which a broker refused a call. It is empty for
// any other error, after which a vote may or may not be stored.
func ErrorCode(err error) string {
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return refusal.Code
	}
	return ""
}
