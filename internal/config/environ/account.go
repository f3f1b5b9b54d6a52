package environ

import (
	"os"
	"os/user"
	"strconv"
	"sync"
)

// Account is the name of this process's account, or its number if it has none.
var Account = sync.OnceValue(func() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return strconv.Itoa(os.Getuid())
})
