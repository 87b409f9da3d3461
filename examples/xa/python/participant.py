"""Replaces an author in MariaDB, as a branch of the transaction XID.

usage: participant.py XID ID NAME

XA_COORDINATOR lists the members, as HOST:PORT,HOST:PORT. XA_MARIADB is the
database's URL. It needs Python 3.15 and PyMySQL.
"""

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from typing import Any

import pymysql


class Refused(Exception):
    """The coordinator saw the request, and refused it."""


def post(path: str, body: dict[str, Any], key: str = "") -> dict[str, Any]:
    """Tries the members in turn. Only "branch" needs a key to be safe to repeat."""
    headers = {"Idempotency-Key": key} if key else {}
    for member in os.environ["XA_COORDINATOR"].split(",") * 20:
        request = urllib.request.Request(f"http://{member}{path}", json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request, timeout=15) as response:
                return json.load(response)
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == 422:
                raise Refused(json.load(error)["error"]["message"]) from None
            failure = error
            time.sleep(0.2)
    raise ConnectionError(f"no member of the coordinator answers: {failure}")


def call(op: str, xid: str, key: str = "", **fields: Any) -> dict[str, Any]:
    return post("/lockstep/call", {"op": op, "xid": xid, **fields}, key)


def connect() -> pymysql.Connection:
    url = urllib.parse.urlsplit(os.environ["XA_MARIADB"])
    return pymysql.connect(
        host=url.hostname,
        port=url.port or 3306,
        user=urllib.parse.unquote(url.username or ""),
        password=urllib.parse.unquote(url.password or ""),
        database=url.path.lstrip("/"),
        autocommit=True,
    )


def prepare(sql: pymysql.cursors.Cursor, xid: str, author: int, name: str) -> str:
    """Does the work as the branch's part 0, and returns the database's name."""
    prefix = xid[: xid.rindex("-") + 1]
    if not sql.execute("SELECT name FROM lockstep_xa_names WHERE prefix = %s", [prefix]):
        raise Refused("the coordinator has not registered this database")
    (database,) = sql.fetchone()
    part = [xid, f"0.{database}"]
    sql.execute("XA START %s, %s", part)
    sql.execute("DELETE FROM authors WHERE id = %s", [author])
    sql.execute("INSERT INTO authors VALUES (%s, %s)", [author, name])
    sql.execute("INSERT INTO lockstep_xa_markers (part, owner) VALUES (%s, CONNECTION_ID())", [".".join(part)])
    sql.execute("XA END %s, %s", part)
    sql.execute("XA PREPARE %s, %s", part)
    return database


def take_part(parent: str, author: int, name: str) -> str:
    """Returns the decision. After any failure, closing the connection leaves the rest to recovery."""
    with connect() as connection, connection.cursor() as sql:
        xid = call("branch", parent, key=str(uuid.uuid4()))["xid"]
        try:
            database = prepare(sql, xid, author, name)
        except (pymysql.Error, Refused):
            call("abort", xid, reason="could not prepare")
            raise
        status = call("vote", xid, databases=[database])
        while "decision" not in status:
            status = post(f"/xa/{xid}/decided", {})
        verb = "COMMIT" if status["decision"] == "commit" else "ROLLBACK"
        sql.execute(f"XA {verb} %s, %s", [xid, f"0.{database}"])
        call("finish", xid)
        return status["decision"]


if __name__ == "__main__":
    if len(sys.argv) != 4 or not sys.argv[2].isdecimal() or not {"XA_COORDINATOR", "XA_MARIADB"} <= os.environ.keys():
        sys.exit(__doc__)
    try:
        print(take_part(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
    except (Refused, ConnectionError, pymysql.Error) as error:
        sys.exit(f"participant.py: {error}")
