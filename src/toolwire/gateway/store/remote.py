"""The store in Redis or Valkey. Each call is one script, and so one round trip.

    toolwire:response:ID    a hash of `data`, `last_link`, and `items`, their ids as a JSON array
    toolwire:item:ID        a hash of `data` and `response`
    toolwire:link:KEY       a hash of `data`, `parent`, and `holders`, how many links and responses point to it

Every key expires, and using a response renews all that it leads to. A server that is short of memory may still evict
any one of them, so a walk along the links checks each. Later releases must read this layout.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from toolwire.errors import InputError
from toolwire.gateway.store.base import Record, Store, StoreError, StoreOptions

_WAIT = 5.0  # Seconds, for a connection or an answer.
_SCHEMES = {"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss", "unix": "unix"}
# The URL is never shown, nor what the client says of it.
_BAD_URL = (
    "--store needs a URL such as redis://:PASSWORD@HOST:6379/0, with the scheme redis, rediss, valkey, valkeys or "
    "unix. Percent-encode any / ? # or @ in the password."
)

_COMMON = """
local RESPONSE, ITEM, LINK = 'toolwire:response:', 'toolwire:item:', 'toolwire:link:'
local age = ARGV[1]
local renewed = {}

local function renew(id)
    if renewed[id] then return end
    renewed[id] = true
    local link, items = unpack(redis.call('HMGET', RESPONSE .. id, 'last_link', 'items'))
    if not link then return end
    redis.call('PEXPIRE', RESPONSE .. id, age)
    for _, item in ipairs(cjson.decode(items)) do redis.call('PEXPIRE', ITEM .. item, age) end
    while link and link ~= '' and not renewed[link] do
        renewed[link] = true
        redis.call('PEXPIRE', LINK .. link, age)
        link = redis.call('HGET', LINK .. link, 'parent')
    end
end
"""
_SAVE = """
local id, data, items = ARGV[2], ARGV[3], ARGV[4]
if redis.call('EXISTS', RESPONSE .. id) == 1 then return end  -- The client sent it again.
local at = 5
for _, item in ipairs(cjson.decode(items)) do
    redis.call('HSET', ITEM .. item, 'response', id, 'data', ARGV[at])
    at = at + 1
end
local function hold(link)
    if link ~= '' then redis.call('HINCRBY', LINK .. link, 'holders', 1) end
end
local parent = ''
for i = at, #ARGV, 2 do
    if redis.call('EXISTS', LINK .. ARGV[i]) == 0 then
        redis.call('HSET', LINK .. ARGV[i], 'parent', parent, 'data', ARGV[i + 1], 'holders', 0)
        hold(parent)
    end
    parent = ARGV[i]
end
hold(parent)
redis.call('HSET', RESPONSE .. id, 'data', data, 'last_link', parent, 'items', items)
renew(id)
"""
_RESPONSE = "return redis.call('HGET', RESPONSE .. ARGV[2], 'data')"
_HISTORY = """
local link = redis.call('HGET', RESPONSE .. ARGV[2], 'last_link')
local items = {}
while link ~= '' do
    if not link then return nil end
    local parent, data = unpack(redis.call('HMGET', LINK .. link, 'parent', 'data'))
    items[#items + 1] = data
    link = parent
end
renew(ARGV[2])
return items
"""
_ITEMS = """
local items, room = {}, tonumber(ARGV[2])
for i = 3, #ARGV do
    local response, data = unpack(redis.call('HMGET', ITEM .. ARGV[i], 'response', 'data'))
    if not data or room < 0 then break end
    renew(response)
    items[#items + 1] = data
    room = room - #data
end
return items
"""
_DELETE = """
local link, items = unpack(redis.call('HMGET', RESPONSE .. ARGV[2], 'last_link', 'items'))
if not link then return 0 end
redis.call('DEL', RESPONSE .. ARGV[2])
for _, item in ipairs(cjson.decode(items)) do redis.call('DEL', ITEM .. item) end
while link ~= '' do
    local parent = redis.call('HGET', LINK .. link, 'parent')
    if not parent or redis.call('HINCRBY', LINK .. link, 'holders', -1) > 0 then break end
    redis.call('DEL', LINK .. link)
    link = parent
end
return 1
"""


class RedisStore(Store):
    def __init__(self, url: str, options: StoreOptions) -> None:
        """It connects when first used. Raises an `InputError` for a URL that cannot be read."""
        self._client = _client(url)
        self._age = max(round(options.max_age * 1000), 1)

    def check(self) -> None:
        """Raises an `InputError` if it can never work, and a `StoreError` if it does not now."""
        with self._reporting():
            try:
                self._client.eval(_COMMON + _RESPONSE, 0, self._age, "")
            except (redis.AuthenticationError, redis.ResponseError) as cause:
                raise InputError(f"The store refuses the gateway: {self._told(cause)}. Check --store.") from None

    def save(self, record: Record) -> None:
        links = [field for link in record.history for field in (link.key, link.data)]
        self._run(_SAVE, record.id, record.response, json.dumps(list(record.items)), *record.items.values(), *links)

    def response(self, id: str) -> bytes | None:
        data: bytes | None = self._run(_RESPONSE, id)
        return data

    def history(self, id: str) -> list[bytes] | None:
        items: list[bytes] | None = self._run(_HISTORY, id)
        return None if items is None else items[::-1]

    def items(self, ids: Sequence[str], max_bytes: int) -> dict[str, bytes]:
        return dict(zip(ids, self._run(_ITEMS, max_bytes, *ids), strict=False))

    def delete(self, id: str) -> bool:
        return bool(self._run(_DELETE, id))

    def sweep(self) -> None:
        """The server does that."""

    def close(self) -> None:
        self._client.close()

    def _run(self, script: str, *arguments: str | bytes | int) -> Any:
        with self._reporting():
            return self._client.eval(_COMMON + script, 0, self._age, *arguments)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as cause:
            raise StoreError(f"The store failed: {self._told(cause)}.") from None

    def _told(self, cause: Exception) -> str:
        """A server that does not know a command repeats its arguments, which may be the password or its start."""
        text = str(cause).partition(", with args")[0].rstrip(".")
        password = self._client.connection_pool.connection_kwargs.get("password")
        return text.replace(password, "***") if password else text


def _client(url: str) -> redis.Redis:
    scheme, _, rest = url.partition("://")
    try:
        parts = urlsplit(url)
        # After such a character, the start of the password would be taken for the host, which errors name.
        if scheme not in _SCHEMES or "@" in parts.path + parts.query + parts.fragment:
            raise InputError(_BAD_URL)
        # One more try is for a connection that the server closed while it was idle.
        retry = Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,))
        known = f"{_SCHEMES[scheme]}://{rest}"
        client = redis.Redis.from_url(known, socket_timeout=_WAIT, socket_connect_timeout=_WAIT, retry=retry)
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # Only this finds an unknown option in the URL's query.
    except (ValueError, TypeError, redis.RedisError):
        raise InputError(_BAD_URL) from None
    return client
