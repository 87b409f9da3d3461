package recovery

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// Database is one that recovery sweeps. Only its name ever reaches the replicated log.
type Database struct {
	Name string
	open func(context.Context) (store, error)
}

// ReadDatabases reads a file with a line "NAME URL" for each database, and comment lines that begin with "#".
// Its errors quote nothing from the file that could be a password.
func ReadDatabases(path string) (databases []Database, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s is not UTF-8 text", path)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		database, err := parseDatabase(fields)
		if err == nil && slices.ContainsFunc(databases, func(d Database) bool { return d.Name == database.Name }) {
			err = fmt.Errorf("the name %q is used twice", database.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		databases = append(databases, database)
	}
	if len(databases) == 0 {
		return nil, fmt.Errorf("%s names no database: write a line NAME URL for each", path)
	}
	return databases, nil
}

func parseDatabase(fields []string) (d Database, err error) {
	if len(fields) != 2 {
		return d, errors.New("a line is a name and a URL, with space between them and none within; a comment needs a line of its own")
	}
	if err := protocol.CheckName(fields[0]); err != nil {
		return d, err
	}
	d.Name = fields[0]
	// An unescaped "/", "?" or "#" in a password would move the rest of it into a part that errors quote.
	address, err := url.Parse(fields[1])
	if err != nil || address.Fragment != "" || strings.Contains(address.EscapedPath()+address.RawQuery, "@") {
		return d, errors.New("the URL is malformed: percent-encode any punctuation in its password")
	}
	switch address.Scheme {
	case "postgres", "postgresql":
		d.open, err = postgresAt(address)
	case "mariadb", "mysql":
		d.open, err = mariaDBAt(address)
	default:
		return d, errors.New("the URL must begin with postgres:// or mariadb://")
	}
	if address.Hostname() == "" || strings.Trim(address.Path, "/") == "" {
		err = errors.New("the URL must name a host and a database")
	}
	return d, err
}

func postgresAt(address *url.URL) (func(context.Context) (store, error), error) {
	config, err := pgxpool.ParseConfig(address.String())
	if err != nil {
		return nil, errors.New("pgx does not accept the URL's port or parameters, or cannot read a file that they name")
	}
	config.ConnConfig.RuntimeParams["synchronous_commit"] = "on" // a deleted marker must stay so
	config.ConnConfig.RuntimeParams["default_transaction_isolation"] = "read committed"
	return func(ctx context.Context) (store, error) {
		pool, err := pgxpool.NewWithConfig(ctx, config.Copy())
		return postgres{pool}, err
	}, nil
}

func mariaDBAt(address *url.URL) (func(context.Context) (store, error), error) {
	if address.Query().Has("password") { // the driver would send it in a statement, whose error is logged
		return nil, errors.New("MariaDB's password goes before the @")
	}
	config, err := mysql.ParseDSN("tcp(" + address.Host + ")/?" + address.RawQuery)
	if err != nil {
		return nil, errors.New("go-sql-driver/mysql does not accept the URL's parameters")
	}
	config.User, config.DBName, config.Logger = address.User.Username(), strings.Trim(address.Path, "/"), &mysql.NopLogger{}
	config.Passwd, _ = address.User.Password()
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	// Whatever the server's defaults, a marker must be seen only once it is committed.
	config.Params["tx_isolation"], config.Params["autocommit"] = "'READ-COMMITTED'", "1"
	config.Params["innodb_lock_wait_timeout"] = "1" // the next sweep may free the lock
	return func(context.Context) (store, error) {
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		return mariaDB{sql.OpenDB(connector)}, nil
	}, nil
}
