package soak

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// figures are printed, and never judged.
type figures struct {
	began, joined, answered, shipped time.Time
	elections                        []time.Duration
	connections                      int
	// own and servers count the CPU time from joined to shipped.
	own, servers usage
	// joining is the CPU time of all of them before that.
	joining time.Duration

	// voted holds when the vote was sent for each command whose caller waits.
	voted     sync.Map
	mutex     sync.Mutex
	latencies []time.Duration
}

type usage struct {
	cpu    time.Duration
	peakMB int
}

func usageOf(pid int) (used usage) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // a figure that is missing stays zero
	if match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.Atoi(string(match[1]))
		used.peakMB = kilobytes >> 10
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const userTime, tick = 12, 10 * time.Millisecond
	if fields := strings.Fields(string(stat[max(0, strings.LastIndexByte(string(stat), ')')):])); len(fields) > userTime+1 {
		for _, field := range fields[userTime : userTime+2] {
			ticks, _ := strconv.Atoi(field)
			used.cpu += time.Duration(ticks) * tick
		}
	}
	return used
}

func (g *figures) begin(f *fleet) {
	g.joined, g.own.cpu = time.Now(), -usageOf(os.Getpid()).cpu
	for _, server := range f.servers {
		g.servers.cpu -= usageOf(server.PID).cpu
	}
	g.joining = -g.own.cpu - g.servers.cpu
}

// noteServer is called once for each process, when its work is over.
func (g *figures) noteServer(server testnats.Server) {
	used := usageOf(server.PID)
	g.servers = usage{g.servers.cpu + used.cpu, max(g.servers.peakMB, used.peakMB)}
}

func (g *figures) end(f *fleet) {
	used := usageOf(os.Getpid())
	g.shipped, g.own = time.Now(), usage{g.own.cpu + used.cpu, used.peakMB}
	sockets, _ := os.ReadFile("/proc/net/tcp") // as above
	for _, server := range f.servers {
		g.noteServer(server)
		address, err := url.Parse(server.URL)
		check(f.t, err)
		port, _ := strconv.Atoi(address.Port())
		g.connections += len(regexp.MustCompile(fmt.Sprintf(`: \w+:%04X \w+:\w+ 01 `, port)).FindAll(sockets, -1))
	}
}

func (g *figures) started(marker string) {
	if voted, ok := g.voted.LoadAndDelete(marker); ok {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.latencies = append(g.latencies, time.Since(voted.(time.Time)))
	}
}

func (g *figures) latency(percent int) time.Duration {
	if len(g.latencies) == 0 {
		return 0
	}
	slices.Sort(g.latencies)
	return g.latencies[(len(g.latencies)-1)*percent/100].Round(time.Millisecond)
}

func bytesOnDisk(server testnats.Server, stream string) (size uint64) {
	dirs, _ := filepath.Glob(filepath.Join(server.Dir, "jetstream", "*", "streams", stream)) // the pattern is valid
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil {
				size += uint64(info.Size())
			}
			return nil
		})
	}
	return size
}

func (g *figures) print(f *fleet, requests int) {
	stream, ran := f.awaitStream(auditStream, true).State, 0
	for _, command := range f.witness.commands {
		ran += command.runs
	}
	seconds := func(from, to time.Time) float64 { return to.Sub(from).Seconds() }
	each := func(used usage) float64 { return used.cpu.Seconds() * 1000 / float64(requests) }
	records, log := max(1, stream.Msgs), f.t.Logf
	log("size:          %d machines, %d requests (%d calls with retries), %d commands ran, %d records", len(f.machines), requests, len(f.witness.calls), ran, records)
	log("duration:      %.0f s: %.0f to join, %.0f of requests, %.0f more to ship, %.0f to read and verify", seconds(g.began, time.Now()),
		seconds(g.began, g.joined), seconds(g.joined, g.answered), seconds(g.answered, g.shipped), seconds(g.shipped, time.Now()))
	log("CPU:           %.0f s to join, and for the requests %.0f in the servers and %.0f in the machines and the broker",
		g.joining.Seconds(), g.servers.cpu.Seconds(), g.own.cpu.Seconds())
	log("a second:      %.0f requests, %.0f records, elections included", float64(requests)/seconds(g.joined, g.answered), float64(records)/seconds(g.joined, g.shipped))
	log("vote to start: median %v, 99th percentile %v, longest %v, of %d under this load", g.latency(50), g.latency(99), g.latency(100), len(g.latencies))
	log("a record:      %d bytes in the stream, %d on one server's disk", stream.Bytes/records, bytesOnDisk(f.servers[0], auditStream)/records)
	log("CPU a request: %.2f ms in the three servers together, %.2f ms in the machines and the broker", each(g.servers), each(g.own))
	log("peak memory:   %d MB in the largest server, %d MB in the machines and the broker", g.servers.peakMB, g.own.peakMB)
	list := f.admin.config().Team
	log("the list:      %d machines, %d bytes, %d as it travels", len(list.Document.Members), len(list.Signed.Text), len(list.Signed.Pack()))
	log("connections:   %d", g.connections)
	log("faults:        %d leaders killed, and replaced after %v; one member restored, one removed", len(g.elections), g.elections)
}
