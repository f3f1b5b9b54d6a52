package audit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func forgetReached(t *testing.T, log *Log) {
	t.Helper()
	check(t, os.Remove(filepath.Join(log.dir, reachedName)))
}

func TestALostTailIsSeenAndLaterRecordsDoNotHideIt(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(log *Log, newest []byte) error{
		"newest file deleted": func(log *Log, _ []byte) error { return os.Remove(log.Path()) },
		"newest file emptied": func(log *Log, _ []byte) error { return os.Truncate(log.Path(), 0) },
		"last line dropped": func(log *Log, newest []byte) error {
			return os.Truncate(log.Path(), int64(bytes.LastIndexByte(newest[:len(newest)-1], '\n')+1))
		},
		"last line cut": func(log *Log, newest []byte) error { return os.Truncate(log.Path(), int64(len(newest)-20)) },
		"every file deleted": func(log *Log, _ []byte) error {
			files, err := listFiles(log.dir)
			for _, file := range files {
				err = errors.Join(err, os.Remove(file.path))
			}
			return err
		},
	} {
		log := filled(t, Options{FileSize: 2 << 10}, 20)
		verify := func() error {
			_, err := Verify(log.Lines(0), VerifyOptions{Reached: []Checkpoint{log.Reached()}})
			return err
		}
		check(t, verify())
		check(t, lose(log, content(t, log)))
		for _, when := range []string{"at once", "after a record"} {
			if err := verify(); !errors.As(err, new(*BadRecord)) {
				t.Errorf("%s, %s: got %v", name, when, err)
			}
			add(t, log, allowed("later"))
		}
	}
}

func TestARecordThatWasReachedMayGoToRetention(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{FileSize: 2 << 10, MaxSize: 4 << 10}, 1)
	early := log.Reached()
	for range 40 {
		add(t, log, allowed("true"))
	}
	chains, err := Verify(log.Lines(0), VerifyOptions{Reached: []Checkpoint{early, log.Reached()}})
	if err != nil || chains[0].First <= early.Seq+1 {
		t.Errorf("got %+v, %v", chains, err)
	}
}

func TestTheFirstFormatOfTheReachedFileIsRead(t *testing.T) {
	t.Parallel()
	log := Open("testdata/formats/v1", Options{})
	if head, err := log.Head(); err != nil || head != log.Reached() {
		t.Errorf("got %+v, want %+v (%v)", log.Reached(), head, err)
	}
}

func TestACheckpointOlderThanRetentionIsOutdatedAndTheLogNotDamaged(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{FileSize: 2 << 10, MaxSize: 4 << 10}, 1)
	early := headOf(t, log)
	for range 40 {
		add(t, log, allowed("true"))
	}
	report, err := Examine(log.Lines(0), VerifyOptions{Checkpoints: []Checkpoint{early}})
	if err != nil || len(report.Faults) != 1 || !report.Faults[0].Outdated || !strings.Contains(report.Faults[0].Problem, "retention removed it") {
		t.Errorf("got %v, %v", report.Faults, err)
	}
}
