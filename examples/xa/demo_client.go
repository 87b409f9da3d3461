package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

// replaceAuthor is the caller. It changes MariaDB itself, and PostgreSQL through the service at address.
func replaceAuthor(ctx context.Context, link *sandbox.Link, address string, a author) error {
	tx, err := link.Manager.Begin(ctx, 0)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)

	conn, err := link.MariaDB.Enlist(ctx, tx)
	if err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "DELETE FROM authors WHERE id = ?", a.ID); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "INSERT INTO authors VALUES (?, ?)", a.ID, a.Name); err != nil {
		return err
	}
	if err := put(xa.NewContext(ctx, tx), "http://"+address+"/author", a); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func put(ctx context.Context, url string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: xa.Transport{}}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(answer))
	}
	return err
}
