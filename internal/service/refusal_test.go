package service

import (
	"testing"
	"time"
)

func TestARefusedServiceAsksLessAndLessOften(t *testing.T) {
	var spell refusal
	if spell.pause() != 0 || !spell.begin() || spell.begin() {
		t.Fatal("a spell must begin once, with the first refusal")
	}
	for age, want := range map[time.Duration]time.Duration{time.Hour: 10 * time.Minute, 4 * time.Minute: time.Minute} {
		spell.since = time.Now().Add(-age)
		if got := spell.pause().Truncate(time.Minute); got != want {
			t.Errorf("after %s it pauses for %s", age, got)
		}
	}
	if spell.end(); spell.pause() != 0 {
		t.Error("it still pauses after it was let in")
	}
}
