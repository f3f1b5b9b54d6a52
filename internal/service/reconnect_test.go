package service

import (
	"testing"
	"time"
)

func TestATeamReconnectsSoonAtFirstAndThenSpreadsOut(t *testing.T) {
	late := map[time.Duration]bool{}
	for range 100 {
		first, later := teamReconnectDelay(1), teamReconnectDelay(1000)
		if late[later] = true; first > time.Second || later < 8*time.Second || later > 32*time.Second {
			t.Fatalf("the first pause is %v, and a late one %v", first, later)
		}
	}
	if len(late) < 50 {
		t.Errorf("100 machines come back at %d moments", len(late))
	}
}
