"""Images, and the conversations that hold them in each API's shape."""

import base64
import struct
import zlib

RED = (255, 0, 0)
BLUE = (0, 0, 255)


def png(colour=RED, width=32, height=32):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress((b"\0" + bytes(colour) * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def damaged_png():
    """Its size and its end are sound, but not its kind of colour, its checksum or its pixels."""
    return png()[:24] + b"\x07" * 9 + png()[33:41] + bytes(20) + png()[61:]


def encoded(data):
    return base64.b64encode(data).decode()


def part(api, content):
    """Of a text, or of an image's bytes. Any other is a part already."""
    if isinstance(content, str):
        return {"type": "input_text" if api == "responses" else "text", "text": content}
    if not isinstance(content, bytes):
        return content
    if api == "messages":
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded(content)}}
    return linked(api, f"data:image/png;base64,{encoded(content)}")


def linked(api, url):
    return {
        "chat": {"type": "image_url", "image_url": {"url": url}},
        "responses": {"type": "input_image", "image_url": url},
        "messages": {"type": "image", "source": {"type": "url", "url": url}},
    }[api]


def conversation(api, question, result=None):
    """A request's fields for a user's parts, and then for a call to `shell` that gave the parts of `result`."""
    messages = [{"role": "user", "content": [part(api, each) for each in question]}]
    if result is not None:
        messages += _exchange(api, [part(api, each) for each in result])
    return {"input" if api == "responses" else "messages": messages}


def _exchange(api, parts):
    function = {"name": "shell", "arguments": '{"command": "screenshot"}'}
    if api == "chat":
        return [
            {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": "call_1", "content": parts},
        ]
    if api == "responses":
        return [
            {"type": "function_call", "call_id": "call_1", **function},
            {"type": "function_call_output", "call_id": "call_1", "output": parts},
        ]
    use = {"type": "tool_use", "id": "call_1", "name": "shell", "input": {"command": "screenshot"}}
    return [
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": parts}]},
    ]
