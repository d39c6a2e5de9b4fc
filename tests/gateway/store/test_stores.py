"""What both stores do, and how each keeps within its limits."""

import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from toolwire.gateway.store import embedded
from toolwire.gateway.store.base import Record, StoreError, StoreOptions, chained
from toolwire.gateway.store.opening import open_store

PAGE = b"x" * 10_000


def record(id, *history):
    """Its one item is the last of its history."""
    return Record(id, f"body of {id}".encode(), {f"item_{id}": history[-1]} if history else {}, chained(history))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(embedded, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.fixture(params=["embedded", "valkey"])
def store(request, path):
    """With `contents`, every value that it holds."""
    valkey = request.getfixturevalue("valkey") if request.param == "valkey" else None

    def contents():
        if valkey:
            with valkey.client() as client:
                return [value for key in client.scan_iter() for value in client.hvals(key)]
        with closing(sqlite3.connect(path)) as database:
            tables = ("bodies", "items", "links")
            return [data for table in tables for (data,) in database.execute(f"SELECT data FROM {table}")]

    with closing(open_store(StoreOptions(valkey and valkey.url, str(path)))) as store:
        store.contents = contents
        yield store


def test_what_is_saved_comes_back(store):
    store.save(record("a", b"one", b"\x00\xff", b"one"))
    store.save(record("empty"))
    assert (store.response("a"), store.history("a")) == (b"body of a", [b"one", b"\x00\xff", b"one"])
    assert store.items(["item_a"], 100) == {"item_a": b"one"}
    assert store.history("empty") == []


def test_an_unknown_id_has_nothing(store):
    store.save(record("a", b"one"))
    assert (store.response("item_a"), store.history("b"), store.items(["a"], 100)) == (None, None, {})
    assert not store.delete("b")


def test_items_stop_at_a_missing_one_and_past_the_size(store):
    for id in "abc":
        store.save(record(id, PAGE))
    assert list(store.items(["item_a", "absent", "item_b"], 10**6)) == ["item_a"]
    assert list(store.items(["item_a", "item_b", "item_c"], len(PAGE))) == ["item_a", "item_b"]


def test_a_conversation_takes_space_in_proportion_to_its_length(store):
    turns = [b"%d" % number + PAGE for number in range(60)]
    for length in range(1, len(turns) + 1):
        store.save(record(f"r{length}", *turns[:length]))
    assert store.history("r60") == turns
    assert sum(map(len, store.contents())) < 2.1 * sum(map(len, turns))  # Once as a link, and once as an item.


def test_deleting_a_response_spares_those_that_share_its_history_and_the_last_leaves_nothing(store):
    store.save(record("first", b"hello", b"one"))
    store.save(record("twin", b"hello", b"one"))
    store.save(record("next", b"hello", b"one", b"more", b"two"))
    store.save(record("other", b"hello", b"three"))
    assert store.delete("first") and store.delete("twin") and not store.delete("first")
    assert (store.response("first"), store.history("first"), store.items(["item_first"], 100)) == (None, None, {})
    assert store.history("next") == [b"hello", b"one", b"more", b"two"]
    assert store.delete("next")
    assert store.history("other") == [b"hello", b"three"] and b"one" not in store.contents()
    assert store.delete("other")
    assert store.contents() == []


def test_the_longest_unused_makes_room_and_a_chain_stays_whole(path, clock):
    limit = 2**20
    with closing(open_store(StoreOptions(path=str(path), max_bytes=limit))) as store:
        store.save(record("start", b"hello"))
        store.save(record("continued", b"hello", b"again"))
        store.save(record("quoted", b"quote"))
        for number in range(200):
            clock.now += 1
            assert store.history("continued") == [b"hello", b"again"] and store.items(["item_quoted"], 100)
            store.save(record(f"r{number}", b"%d" % number + PAGE))
        assert [id for id in ("start", "r0", "r180", "r199") if store.response(id)] == ["r180", "r199"]
        assert path.stat().st_size < 1.1 * limit

        with pytest.raises(StoreError, match="--store-size"):
            store.save(record("huge", PAGE * 200))
        assert store.response("r180") and not store.response("huge")


def test_a_response_expires_unless_it_is_used_and_its_text_is_wiped(path, clock):
    with closing(open_store(StoreOptions(path=str(path), max_age=100))) as store:
        store.save(record("idle", b"a secret"))
        store.save(record("used", b"hello"))
        clock.now = 60
        store.history("used")
        assert b"a secret" in path.read_bytes()
        clock.now = 120
        store.sweep()
        assert b"a secret" not in path.read_bytes()
        assert (store.history("idle"), store.history("used")) == (None, [b"hello"])
        clock.now = 221
        assert store.response("used") is None


def test_several_share_one_private_file(path):
    def converse(name):
        with closing(open_store(StoreOptions(path=str(path)))) as store:
            for number in range(20):
                store.save(record(f"{name}{number}", b"hello", name.encode(), *[b"more"] * number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(converse, "abcd"))
    with closing(open_store(StoreOptions(path=str(path)))) as store:
        assert [len(store.history(f"{name}19")) for name in "abcd"] == [21] * 4
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("use", [lambda store: store.history("a"), lambda store: store.items(["item_a"], 100)])
def test_on_a_server_every_key_expires_and_a_use_renews_them_all(valkey, use):
    with closing(open_store(StoreOptions(valkey.url, max_age=7200))) as store, valkey.client() as client:
        store.save(record("a", b"one", b"two", b"three"))
        keys = client.keys()
        assert len(keys) == 5 and all(0 < client.ttl(key) <= 7200 for key in keys)
        for key in keys:
            client.expire(key, 3600)
        use(store)
        assert all(client.ttl(key) > 3600 for key in keys)


@pytest.mark.parametrize("evicted", range(3))
def test_a_history_that_the_server_has_evicted_a_part_of_is_gone_until_it_is_saved_again(valkey, evicted):
    saved = record("a", b"one", b"two", b"three")
    with closing(open_store(StoreOptions(valkey.url))) as store, valkey.client() as client:
        store.save(saved)
        assert client.delete(b"toolwire:link:" + saved.history[evicted].key)
        assert store.history("a") is None
        store.save(record("b", b"one", b"two", b"three", b"four"))
        assert store.history("b") == [b"one", b"two", b"three", b"four"]
