package audit

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"
)

// logOf writes a log as Append would, but without a sync for each record.
func logOf(b *testing.B, count uint64) *Log {
	log := Open(b.TempDir(), Options{})
	bodies, err := log.encodeAll([]Record{allowed("git status && ls -la | head -20")}, false)
	check(b, err)
	chain := head{hash: noHash, log: newLogID()}
	for chain.seq < count {
		file, err := os.Create(fileAt(log.dir, chain.seq+1).path)
		check(b, err)
		var lines []byte
		for size := 0; size < defaultFileSize && chain.seq < count; size += len(lines) {
			for lines = lines[:0]; len(lines) < 1<<20 && chain.seq < count; {
				lines = chain.extend(lines, bodies[0], time.Now())
			}
			_, err := file.Write(lines)
			check(b, err)
		}
		check(b, file.Sync())
		check(b, file.Close())
	}
	return log
}

func BenchmarkAppend(b *testing.B) {
	for _, count := range []uint64{0, 1_000_000} {
		b.Run(fmt.Sprint("records=", count), func(b *testing.B) {
			log := logOf(b, count)
			for b.Loop() {
				add(b, log, allowed("git status && ls -la | head -20"))
			}
		})
	}
}

func BenchmarkReadAMillion(b *testing.B) {
	log := logOf(b, 1_000_000)
	run := func(name string, read func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				read(b)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/(1<<20), "MB-from-OS")
		})
	}
	run("verify", func(b *testing.B) { verified(b, log) })
	run("select", func(b *testing.B) {
		for _, err := range (Filter{}).Select(log.Lines(0)) {
			check(b, err)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	for _, count := range []uint64{5_000, 50_000} {
		log := logOf(b, count)
		b.Run(fmt.Sprint("records=", count), func(b *testing.B) {
			for b.Loop() {
				verified(b, log)
			}
		})
	}
}
