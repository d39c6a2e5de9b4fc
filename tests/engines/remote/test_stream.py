import asyncio
from types import SimpleNamespace

import pytest

from toolwire.engines.errors import EngineError, EngineTimeout
from toolwire.engines.remote import stream
from toolwire.engines.remote.failures import UpstreamErrors
from toolwire.engines.remote.stream import EventDecoder, ReplyStream, WholeBodyDecoder

ERRORS = UpstreamErrors("http://upstream", None)
LIMIT = 40


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setattr(stream, "MAX_EVENT_BYTES", LIMIT)


def decoded(pieces):
    """The events, followed by the message of the error that ended them."""
    decoder = EventDecoder(ERRORS)
    found = []
    try:
        for piece in [*pieces, b""]:
            if not decoder.ended:
                for event in decoder.decode(piece):
                    found.append(event)
    except (ValueError, EngineError) as error:
        found.append(str(error))
    return found


def arrivals(wire):
    """Whole, in pieces of every size, and cut at every two places."""
    for size in range(1, len(wire) + 1):
        yield [wire[start : start + size] for start in range(0, len(wire), size)]
    for first in range(1, len(wire)):
        for second in range(first + 1, len(wire)):
            yield [wire[:first], wire[first:second], wire[second:]]


def line_of(length):
    return b"data: {".ljust(length - 1, b"x") + b"}"


TOO_LONG = f"it is longer than {LIMIT} bytes"
WIRES = {
    "plain": (b"data: {1}\n\ndata: {2}\n\n", [b"{1}", b"{2}"]),
    "comments and any line end": (
        ": ping\r\n\r\nevent: text\r\ndata:\r\n\r\ndata:{é😀}\r\n\r\ndata: {2}".encode(),
        ["{é😀}".encode(), b"{2}"],
    ),
    "an event inside a comment": (b": data: {1}\n\n", []),
    "at the limit": (line_of(LIMIT) + b"\n\n", [line_of(LIMIT)[6:]]),
    "past the limit": (b"data: {1}\n\n" + line_of(LIMIT + 1) + b"\n\ndata: {2}\n\n", [b"{1}", TOO_LONG]),
    "past the limit with no end": (b"data: {1}\n\n" + line_of(LIMIT + 1), [b"{1}", TOO_LONG]),
    "past the limit after the end": (b"data: [DONE]\n\n" + line_of(LIMIT + 1), []),
    "an error": (
        b'data: {1}\n\nerror: {"message": "no"}\n\ndata: {2}\n\n',
        [b"{1}", "The upstream at http://upstream failed: no"],
    ),
}


@pytest.mark.parametrize("name", WIRES)
def test_the_result_is_the_same_however_the_bytes_arrive(name):
    wire, expected = WIRES[name]
    for pieces in arrivals(wire):
        assert decoded(pieces) == expected, pieces


def test_the_body_of_a_server_that_does_not_stream_is_one_event():
    decoder = WholeBodyDecoder(ERRORS)
    assert list(decoder.decode(b'{\n"a": 1\n}')) == [b'{\n"a": 1\n}']
    assert decoder.ended


def test_only_the_time_spent_waiting_for_the_upstream_counts_as_its_silence():
    taken = []

    async def read_slowly():
        content = asyncio.StreamReader()
        content.readany = lambda: content.read(100)
        response = SimpleNamespace(content_type="text/event-stream", content=content, close=lambda: None)
        with ReplyStream(response, SimpleNamespace(errors=ERRORS, timeout=0.01)) as reply:
            for data in (b"one", b"two"):
                content.feed_data(data)
                taken.append(await reply.read())
                reply.waiting_since = None
                await asyncio.sleep(0.05)
            await reply.read()

    with pytest.raises(EngineTimeout):
        asyncio.run(read_slowly())
    assert taken == [b"one", b"two"]
