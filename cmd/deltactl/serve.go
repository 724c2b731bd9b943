package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/cmd/deltactl/internal/server"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/web"
	"github.com/delta/delta/internal/base/redact"
)

const serveHelp = `Look after the tables of a lake, and open them to other programs. LAKE is a folder,
a bucket prefix or the name of a catalog. In a folder, sales.orders is sales/orders.

The server maintains each table by its policy, as deltactl maintain does. It takes
rows over HTTP, speaks Delta Sharing and Iceberg REST, and shows the tables on a
web page. /healthz, /readyz, /metrics and /openapi.json are for operators.

Without --tokens it listens only on this machine, and refuses web pages' requests.`

type serveFlags struct {
	listenFlags
	auditLog    string
	maintenance serveMaintenanceFlags

	rows    rowsFlags
	sharing sharingFlags
}

func newServeCommand(app *app) *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve LAKE",
		Short: "Maintain a lake's tables, take rows over HTTP, and share them",
		Long:  serveHelp,
		Example: `  deltactl serve ./lake
  deltactl serve s3://lake --listen 0.0.0.0:8443 --tokens ./tokens --tls-cert cert.pem --tls-key key.pem`,
		Args: operands("LAKE"),
	}
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&f.auditLog, "audit-log", "", "add a line of JSON for each request and job to `FILE`; - is standard output")
	f.maintenance.register(cmd.Flags())
	f.rows.register(cmd.Flags())
	f.sharing.register(cmd.Flags())

	cmd.RunE = app.action(runsUntilStopped, func(cmd *cobra.Command, args []string, _ *printer) error { return app.serve(cmd, args[0], &f) })
	return cmd
}

func (a *app) serve(cmd *cobra.Command, location string, f *serveFlags) error {
	ctx, logger := cmd.Context(), redact.Logger(slog.New(slog.NewTextHandler(a.stderr, nil)))
	entrance, err := f.check(cmd.Flags())
	if err != nil {
		return err
	}
	meters, metrics, err := server.NewMetrics()
	if err != nil {
		return err
	}
	audit, closeAudit, err := a.openAuditLog(cmd, f.auditLog, logger)
	if err != nil {
		return err
	}
	defer closeAudit()
	tables, err := a.openLake(cmd, location, logger, meters)
	if err != nil {
		return err
	}
	names, err := tables.Search(ctx)
	if err != nil {
		return err
	}
	services := door.Services{Lake: tables, Logger: logger, Meter: meters.Meter("deltactl serve")}

	status, stopMaintenance, err := a.startMaintenance(cmd, &f.maintenance, services, audit)
	if err != nil {
		return err
	}
	defer stopMaintenance()

	doors, err := f.doors(services, status)
	if err != nil {
		return err
	}
	front, err := server.New(server.Options{Services: services, Tokens: entrance.tokens, Audit: audit, Metrics: metrics}, doors...)
	if err != nil {
		return err
	}
	listener, url, err := entrance.listen(ctx)
	if err != nil {
		return err
	}
	logger.InfoContext(ctx, "serving at "+url, "lake", tables.Label, "tables", len(names))
	err = front.Run(ctx, listener, entrance.certificate)
	stopMaintenance()
	a.drained = true
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if failure := tables.Close(closing); failure != nil {
		logger.WarnContext(ctx, "work behind commits is left to the next writer", "error", failure)
	}
	return err
}

func (f *serveFlags) doors(services door.Services, status maintain.Status) (doors []door.Door, _ error) {
	rows, err := f.rows.door(services)
	if err != nil {
		return nil, err
	}
	doors = append(doors, rows)

	shared, err := f.sharingDoors(services)
	if err != nil {
		return nil, err
	}
	doors = append(doors, shared...)

	doors = append(doors, web.New(services, status))

	return doors, nil
}
