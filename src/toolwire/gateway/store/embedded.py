"""The store in SQLite. When it is full, the response that has gone unused for longest makes room."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from toolwire.gateway.store.base import NO_LINK, Record, Store, StoreError, StoreOptions

_LOCK_WAIT = 10.0  # Seconds for which another worker's call is waited for.

# It does not outlast the gateway, so it need not survive a loss of power. A body has a table of its own because
# changing `used` rewrites the whole row.
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS responses (id TEXT PRIMARY KEY, used REAL, last_link BLOB);
CREATE TABLE IF NOT EXISTS bodies (id TEXT PRIMARY KEY REFERENCES responses ON DELETE CASCADE, data BLOB);
CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, response TEXT REFERENCES responses ON DELETE CASCADE, data BLOB);
CREATE TABLE IF NOT EXISTS links (key BLOB PRIMARY KEY, parent BLOB, data BLOB);
CREATE INDEX IF NOT EXISTS responses_by_use ON responses (used);
CREATE INDEX IF NOT EXISTS responses_by_link ON responses (last_link);
CREATE INDEX IF NOT EXISTS items_by_response ON items (response);
CREATE INDEX IF NOT EXISTS links_by_parent ON links (parent);
COMMIT;
"""
_UNHELD_LINK = """
SELECT parent FROM links WHERE key = :key
AND NOT EXISTS (SELECT 1 FROM links WHERE parent = :key)
AND NOT EXISTS (SELECT 1 FROM responses WHERE last_link = :key)
"""
_BYTES_IN_USE = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""


class EmbeddedStore(Store):
    def __init__(self, options: StoreOptions) -> None:
        """With no path, SQLite makes a private file that has no name, and so goes however the process ends."""
        self._options = options
        self._lock = threading.Lock()
        if options.path:
            _create_private(options.path)
        self._database = sqlite3.connect(options.path or "", _LOCK_WAIT, isolation_level=None, check_same_thread=False)
        self._database.executescript(_SCHEMA)

    def save(self, record: Record) -> None:
        execute = self._database.execute
        with self._transaction():
            for link in reversed(record.history):
                if not execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", link).rowcount:
                    break  # A link that is there has all those before it.
            execute("INSERT INTO responses VALUES (?, ?, ?)", (record.id, time.time(), record.last_link))
            execute("INSERT INTO bodies VALUES (?, ?)", (record.id, record.response))
            for id, data in record.items.items():
                execute("INSERT INTO items VALUES (?, ?, ?)", (id, record.id, data))
            self._make_room(record.id)

    def response(self, id: str) -> bytes | None:
        with self._transaction():
            row = self._database.execute("SELECT data FROM bodies WHERE id = ?", (id,)).fetchone()
        return row[0] if row else None

    def history(self, id: str) -> list[bytes] | None:
        with self._transaction():
            key = self._last_link(id)
            if key is None:
                return None
            self._use(id)
            items = []
            while key != NO_LINK:
                key, data = self._database.execute("SELECT parent, data FROM links WHERE key = ?", (key,)).fetchone()
                items.append(data)
        return items[::-1]

    def items(self, ids: Sequence[str], max_bytes: int) -> dict[str, bytes]:
        found = {}
        size = 0
        with self._transaction():
            for id in ids:
                row = self._database.execute("SELECT response, data FROM items WHERE id = ?", (id,)).fetchone()
                if row is None or size > max_bytes:
                    break
                response, data = row
                self._use(response)
                found[id] = data
                size += len(data)
        return found

    def delete(self, id: str) -> bool:
        with self._transaction():
            return self._remove(id)

    def sweep(self) -> None:
        with self._transaction():
            pass

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Nothing in it has expired. An error takes all of it back."""
        try:
            with self._lock, self._database:
                self._database.execute("BEGIN IMMEDIATE")
                cutoff = time.time() - self._options.max_age
                for (id,) in self._database.execute("SELECT id FROM responses WHERE used < ?", (cutoff,)).fetchall():
                    self._remove(id)
                yield
        except sqlite3.Error as cause:
            raise StoreError(f"The embedded store failed: {cause}. It needs room in $TMPDIR.") from None

    def _make_room(self, kept: str) -> None:
        execute = self._database.execute
        while execute(_BYTES_IN_USE).fetchone()[0] > self._options.max_bytes:
            oldest = execute("SELECT id FROM responses WHERE id != ? ORDER BY used LIMIT 1", (kept,)).fetchone()
            if oldest is None:
                raise StoreError("The conversation is larger than the whole store. Raise --store-size.")
            self._remove(oldest[0])

    def _use(self, id: str) -> None:
        self._database.execute("UPDATE responses SET used = ? WHERE id = ?", (time.time(), id))

    def _last_link(self, id: str) -> bytes | None:
        row = self._database.execute("SELECT last_link FROM responses WHERE id = ?", (id,)).fetchone()
        return row[0] if row else None

    def _remove(self, id: str) -> bool:
        execute = self._database.execute
        key = self._last_link(id)
        if key is None:
            return False
        execute("DELETE FROM responses WHERE id = ?", (id,))
        while unheld := execute(_UNHELD_LINK, {"key": key}).fetchone():
            execute("DELETE FROM links WHERE key = ?", (key,))
            (key,) = unheld
        return True


def _create_private(path: str) -> None:
    """SQLite gives its journal the same permissions."""
    if not os.path.exists(path):  # Closing any descriptor of the file would drop this process's locks on it.
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
