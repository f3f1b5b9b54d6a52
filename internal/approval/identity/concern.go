package identity

import (
	"cmp"
	"sync"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
)

// concernLife is how long a long-running UI goes by the lists as it last read them.
const concernLife = 2 * time.Second

// Concern tells which requests to put before whoever holds a key: those that they can answer,
// and this machine's own. A key that is no listed person's, such as a chat bot's or none at
// all, stands for the whole team, and gets all but the personal ones.
//
// An empty key stands for this account's. The result is safe for concurrent use.
func Concern(cfg *config.Config, key string) func(*broker.Request) bool {
	var mutex sync.Mutex
	wants, read := concernNow(cfg, key), time.Now()
	return func(request *broker.Request) bool {
		mutex.Lock()
		defer mutex.Unlock()
		if time.Since(read) > concernLife {
			if current, err := config.Load(cfg.Dirs); err == nil {
				wants = concernNow(current, key)
			}
			read = time.Now()
		}
		return wants(request)
	}
}

func concernNow(cfg *config.Config, key string) func(*broker.Request) bool {
	if Alone(cfg) {
		return func(*broker.Request) bool { return true }
	}
	own, _ := PublicKey(ApproverKeyPath(cfg)) // an account need have neither
	machine, _ := PublicKey(RequesterKeyPath(cfg))
	voter, unlisted := Roster(cfg).Voter(broker.Vote{Key: cmp.Or(key, own)})
	return func(request *broker.Request) bool {
		switch {
		case machine != "" && request.Requester.Key == machine:
			return true
		case unlisted != nil:
			return !request.Personal()
		}
		return request.Addresses(voter)
	}
}
