"""The store that the options name."""

from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from toolwire.errors import InputError
from toolwire.gateway.failures import log
from toolwire.gateway.store.base import Store, StoreError, StoreOptions
from toolwire.gateway.store.embedded import EmbeddedStore

if TYPE_CHECKING:
    from toolwire.gateway.store.remote import RedisStore


def open_store(options: StoreOptions) -> Store:
    return EmbeddedStore(options) if options.url is None else _open_remote(options.url, options)


def check_store(options: StoreOptions) -> None:
    """Raises an `InputError` if the options can never work. A server that is down may yet come up."""
    if options.url is None:
        return
    with closing(_open_remote(options.url, options)) as store:
        try:
            store.check()
        except StoreError as error:
            log.warning("No response can be stored yet: %r", str(error))


def _open_remote(url: str, options: StoreOptions) -> "RedisStore":
    if find_spec("redis") is None:
        raise InputError("--store needs the Redis client. Install it with: pip install 'toolwire[redis]'")
    from toolwire.gateway.store.remote import RedisStore

    return RedisStore(url, options)
