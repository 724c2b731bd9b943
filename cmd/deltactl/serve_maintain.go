package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

type serveMaintenanceFlags struct {
	jobFlags
	every time.Duration
	off   bool
}

func (f *serveMaintenanceFlags) register(flags *pflag.FlagSet) {
	f.jobFlags.register(flags)
	durationVar(flags, &f.every, "maintain-every", 30*time.Second, "look for tables, and for what they need, every `DURATION`")
	flags.BoolVar(&f.off, "no-maintenance", false, "run no job; still look for tables, and report their health")
}

// startMaintenance goes on in the background. Stop waits for it, and may be called twice.
func (a *app) startMaintenance(cmd *cobra.Command, f *serveMaintenanceFlags, services door.Services, audit *slog.Logger) (_ maintain.Status, stop func(), _ error) {
	if f.every <= 0 {
		return nil, nil, usagef("--maintain-every must be more than 0; --no-maintenance turns the jobs off")
	}
	options, err := a.maintenanceOptions(cmd, &f.jobFlags)
	if err != nil {
		return nil, nil, err
	}
	options.OnlyLook, options.Logger, options.Audit, options.Meter = f.off, services.Logger, audit, services.Meter
	options.Report = func(run maintain.Run) {
		level := slog.LevelInfo
		if run.Failed {
			level = slog.LevelWarn
		}
		services.Logger.Log(cmd.Context(), level, "maintenance", "table", run.Table, "job", run.Job, "reason", run.Reason, "result", run.Result)
	}
	maintainer, err := maintain.New(cmd.Context(), services.Lake, options)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		maintainer.Serve(ctx, f.every)
	}()
	return maintainer, func() {
		cancel()
		<-stopped
	}, nil
}
