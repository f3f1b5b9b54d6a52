// Package stage connects a caller with a copy of itself that stands between
// the runner and the command: inside the sandbox, or in front of a launcher.
//
// The copy gets its orders over a socket, so that neither the command nor its
// environment shows in any argv or reaches the programs on the way. It reports
// back over the same socket, which tells its own failures from the command's.
package stage

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/files/realpath"
)

// descriptor is where a copy finds the socket.
const descriptor = 3

// Link is the caller's end.
type Link struct {
	ours, theirs *os.File
}

// Open starts sending the orders, which are lists of strings without NUL.
func Open(orders ...[]string) (*Link, error) {
	ours, theirs, err := helper.SocketPair()
	if err != nil {
		return nil, err
	}
	var encoded []byte
	for _, list := range orders {
		for _, text := range slices.Concat([]string{strconv.Itoa(len(list))}, list) {
			encoded = append(append(encoded, text...), 0)
		}
	}
	go func() { _, _ = ours.Write(encoded) }() // a copy that never reads never reports
	return &Link{ours, theirs}, nil
}

// File returns the socket that must be the copy's descriptor 3.
func (l *Link) File() *os.File { return l.theirs }

// Close returns what the copy reported, in order. Call it after the run.
func (l *Link) Close() []string {
	defer l.ours.Close()
	_ = l.theirs.Close()
	_ = l.ours.SetReadDeadline(time.Now().Add(time.Second))
	data, _ := io.ReadAll(io.LimitReader(l.ours, 1<<20))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// Caller is the copy's end.
type Caller struct{ socket *os.File }

// Receive fills each list from the orders.
func Receive(lists ...*[]string) (Caller, error) {
	syscall.CloseOnExec(descriptor)
	caller := Caller{os.NewFile(descriptor, "orders")}
	orders := bufio.NewReader(caller.socket)
	var failure error
	next := func() string {
		text, err := orders.ReadString(0)
		failure = errors.Join(failure, err)
		return strings.TrimSuffix(text, "\x00")
	}
	for _, list := range lists {
		count, err := strconv.Atoi(next())
		failure = errors.Join(failure, err)
		for ; count > 0 && failure == nil; count-- {
			*list = append(*list, next())
		}
	}
	return caller, failure
}

// Report tells the caller one thing. A caller that has gone needs no news.
func (c Caller) Report(text string) { _, _ = c.socket.WriteString(text + "\x00") }

// FindProgram looks for a program on path, skipping the directories that
// commands can write to: they must not choose what confines them.
func FindProgram(name, path string, writable []string) (string, bool) {
	if filepath.IsAbs(name) {
		return name, isProgram(name)
	}
	for _, dir := range filepath.SplitList(path) {
		real, err := filepath.EvalSymlinks(dir)
		exposed := slices.ContainsFunc(writable, func(top string) bool { return realpath.Within(real, top) || realpath.Within(dir, top) })
		if file := filepath.Join(real, name); err == nil && filepath.IsAbs(dir) && !exposed && isProgram(file) {
			return file, true
		}
	}
	return "", false
}

func isProgram(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
