//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shortkit/shortkit/internal/testenv/servertest"
)

const (
	serverCore = "0"
	loadCore   = "1"
)

func onCore(ctx context.Context, core string, command ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", core}, command...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// process is the ID of one that this program started.
type process int

// read returns nothing of a process that has ended.
func (p process) read(name string) string {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", p, name)) // the pattern is well formed
	var all []byte
	for _, file := range files {
		text, _ := os.ReadFile(file)
		all = append(all, text...)
	}
	return string(all)
}

func (p process) children() (children []process) {
	for field := range strings.FieldsSeq(p.read("task/*/children")) {
		id, _ := strconv.Atoi(field) // the kernel writes numbers
		children = append(children, process(id))
	}
	return children
}

// pin moves the process and its descendants to one core.
func (p process) pin(ctx context.Context, core string) error {
	err := exec.CommandContext(ctx, "taskset", "--all-tasks", "--cpu-list", "--pid", core, fmt.Sprint(p)).Run()
	for _, child := range p.children() {
		_ = child.pin(ctx, core) // it may have just ended
	}
	return err
}

// cpuTime is what the process and its descendants, living or not, have used so far.
func (p process) cpuTime() (used time.Duration) {
	// The fields are user and system time, its own and then its dead children's.
	const tick, firstField, lastField = 10 * time.Millisecond, 13, 16
	for i, field := range strings.Fields(p.read("stat")) {
		if ticks, _ := strconv.Atoi(field); i >= firstField && i <= lastField {
			used += time.Duration(ticks) * tick
		}
	}
	for _, child := range p.children() {
		used += child.cpuTime()
	}
	return used
}

// peakKB watches a process to its end, and returns the most memory that it had.
// The figure that wait reports would be at least this program's own.
func (p process) peakKB() (peak int64) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		latest := servertest.PeakMemory(int(p))
		if latest == 0 {
			return peak
		}
		peak = latest >> 10
	}
}
