package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/buildinfo"
)

// serveHTTP offers health and metrics, and returns the address that it got.
func (in *Instance) serveHTTP(address string) (bound string, stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("serving health and metrics: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", in.serveHealth)
	routes.HandleFunc("GET /metrics", in.serveMetrics)
	const deadline = 10 * time.Second
	server := &http.Server{Handler: routes, ReadTimeout: deadline, WriteTimeout: deadline, IdleTimeout: time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			in.Log.Error("health and metrics are no longer served", "error", err)
		}
	}()
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}

func (s *shared) serveHealth(response http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), dialDeadline)
	defer cancel()
	var problems []string
	if s.storeFailed.Load() {
		problems = append(problems, "store: a write failed; it recovers once the disk has room")
	}
	for name, task := range s.snapshot() {
		if err := task.health(ctx); err != nil {
			problems = append(problems, name+": "+err.Error())
		}
	}
	if len(problems) > 0 {
		slices.Sort(problems)
		http.Error(response, strings.Join(problems, "\n"), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(response, "ok")
}

func (t taskState) health(ctx context.Context) error {
	if t.failure != nil {
		return t.failure
	}
	for _, conn := range t.conns {
		if conn.IsReconnecting() {
			return ErrUnreachable
		}
	}
	for _, healthy := range t.checks {
		if err := healthy(ctx); err != nil {
			return err
		}
	}
	return nil
}

// serveMetrics writes Prometheus's text format itself. The client library sets
// up its registry in a package init, which every guarded command would pay for.
func (s *shared) serveMetrics(response http.ResponseWriter, _ *http.Request) {
	metrics := []Metric{constant("guardexec_build_info", "The version of the service.", "version", buildinfo.Version(), 1)}
	tasks := s.snapshot()
	for _, name := range slices.Sorted(maps.Keys(tasks)) {
		failing := 0.0
		if tasks[name].failure != nil {
			failing = 1
		}
		metrics = append(metrics, constant("guardexec_task_failing", "Whether a task waits to be tried again.", "task", name, failing))
		metrics = append(metrics, tasks[name].metrics...)
	}
	slices.SortStableFunc(metrics, func(a, b Metric) int { return cmp.Compare(a.Name, b.Name) })
	response.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for i, metric := range metrics {
		if i == 0 || metrics[i-1].Name != metric.Name {
			kind := "gauge"
			if strings.HasSuffix(metric.Name, "_total") {
				kind = "counter"
			}
			fmt.Fprintf(response, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", metric.Name, metric.Help, kind)
		}
		series := metric.Name
		if metric.Labels != "" {
			series += "{" + metric.Labels + "}"
		}
		fmt.Fprintln(response, series, metric.Value())
	}
}

func constant(name, help, label, labelValue string, value float64) Metric {
	return Metric{Name: name, Help: help, Labels: fmt.Sprintf("%s=%q", label, labelValue), Value: func() float64 { return value }}
}
