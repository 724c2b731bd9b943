package icebergrest

import (
	"context"
	"errors"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/storeio"
)

func (c restCatalog) Add(ctx context.Context, name catalog.Name, location string, table *deltalog.Snapshot) error {
	if err := checkShared(table); err != nil {
		return err
	}
	found, err := c.findDelta(ctx, name)
	if errors.Is(err, deltalog.ErrNoTable) {
		found, err = c.register(ctx, name, table)
	}
	switch {
	case errors.Is(err, errNative):
		return errs.Mark(deltalog.ErrTableExists, err)
	case err != nil:
		return err
	case !storeio.SamePlace(found.seen.Location, location):
		return errs.New(deltalog.ErrTableExists, "%s stands for the table at %s already", found.name, found.seen.Location)
	}
	return found.leaveNote(ctx, table)
}

// register returns the entry that the name has afterwards, which may be that of a racing call.
func (c restCatalog) register(ctx context.Context, name catalog.Name, table *deltalog.Snapshot) (*entry, error) {
	server, err := c.connect(ctx)
	if err == nil {
		err = server.checkTakesTables()
	}
	if err != nil {
		return nil, err
	}
	// In lower case, the server decides between racing spellings, and engines that fold names find it.
	spelt := catalog.Name{Table: strings.ToLower(name.Table)}
	if spelt.Schema, err = server.namespaceInAnyCase(ctx, name.Schema); isDenied(err) {
		spelt.Schema = name.Schema
	} else if err != nil {
		return nil, err
	}
	current, err := syncView(ctx, table)
	if err != nil {
		return nil, err
	}
	log := stateOf(table).Log
	file, err := current.copyForCatalog(ctx, log)
	if err != nil {
		return nil, err
	}
	refusal := server.register(ctx, spelt, log.Store.URL()+"/"+file)
	if errors.Is(refusal, errs.ErrRejected) {
		_ = log.Store.Delete(ctx, file) // if it stays, nothing reads it
	}
	if rest.Answer(refusal).Type == "NoSuchNamespaceException" {
		return nil, noSchema(name.Schema)
	}
	// Not every server calls a lost race a conflict, so the name is looked at after any refusal.
	found, err := c.findDelta(ctx, spelt)
	switch {
	case err == nil || refusal == nil || errors.Is(err, errNative):
		return found, err
	case isConflict(refusal):
		return nil, errs.Mark(deltalog.ErrTableExists, refusal)
	}
	return nil, refusal
}
