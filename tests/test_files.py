import os
import threading

import pytest

from toolwire import FormatError, InputError, get_format
from toolwire.files import MIB, decode_json, decode_text, read_text

TEXT = '{"port": "Tromsø 釜山 😀"}'
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def read_json(path, error=InputError):
    return decode_json(read_text(path, error), str(path), error)


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "my tools.json"
        path.write_bytes(data)
        return path

    return save


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_a_file_is_read_in_any_unicode_encoding_with_or_without_its_byte_order_mark(saved, encoding, mark):
    path = saved((mark + TEXT).encode(encoding))
    assert read_text(path) == TEXT
    assert read_json(path) == {"port": "Tromsø 釜山 😀"}


@pytest.mark.parametrize("text", ["", "a", "é", "ab", "釜山", "\n<think>", "{# A template. #}"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_need_not_be_json_or_start_in_ascii(text, encoding):
    assert decode_text(text.encode(encoding), "The text") == text


def test_line_ends_stay_as_they_are(saved):
    assert read_text(saved(b"a\r\nb\rc\n\n")) == "a\r\nb\rc\n\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_json_may_have_any_line_ends_and_blank_lines_round_it(saved, end):
    assert read_json(saved(end.join(["", "[", "\t1", "]", "", ""]).encode())) == [1]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        pytest.param('"Tromsø"'.encode("cp1252"), "not UTF-8 or UTF-16 text (at byte 6). Save it as", id="cp1252"),
        pytest.param("[1]".encode("utf-16")[:-1], "not UTF-8 or UTF-16 text", id="cut in a character"),
        pytest.param(b"", "not valid JSON: Expecting value (line 1, column 1)", id="empty"),
        pytest.param(b"[\r\n  1 // One.\r\n]", "(line 2, column 5)", id="comment"),
        pytest.param("{“a”: 1}".encode(), "double quotes (line 1, column 2)", id="curly quotes"),
        pytest.param(b"{}\n{}", "Extra data (line 2, column 1)", id="a value a line"),
        pytest.param(b"[" * 1_000_000, "nested too deeply", id="deep"),
        pytest.param(b"9" * 5000, "a number that is too long", id="long number"),
    ],
)
def test_a_file_that_cannot_be_understood_is_named_with_the_cause(saved, data, complaint):
    path = saved(data)
    with pytest.raises(InputError) as refusal:
        read_json(path)
    assert str(refusal.value).startswith(str(path))
    assert complaint in str(refusal.value)


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory"), ("a\0b", "null")])
def test_a_file_that_cannot_be_opened_is_named_with_the_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"Cannot read .*: .*{cause}"):
        read_text(tmp_path / name)


@pytest.mark.parametrize("data", [None, b"\xff", b"{"], ids=["absent", "not text", "not JSON"])
def test_the_caller_chooses_the_kind_of_error(saved, tmp_path, data):
    with pytest.raises(FormatError):
        read_json(tmp_path / "absent" if data is None else saved(data), FormatError)


@pytest.mark.parametrize("kind", ["file", "pipe"])
def test_a_file_or_a_pipe_is_read_up_to_its_limit(tmp_path, kind):
    def holding(size):
        path = tmp_path / str(size)
        if kind == "file":
            path.write_bytes(b"a" * size)
        else:
            os.mkfifo(path)
            threading.Thread(target=path.write_bytes, args=[b"a" * size], daemon=True).start()
        return path

    assert read_text(holding(MIB), limit=MIB) == "a" * MIB
    with pytest.raises(InputError, match=f"{MIB + 1} is larger than 1 MiB"):
        read_text(holding(MIB + 1), limit=MIB)


def test_a_format_file_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "huge.json").touch()
    os.truncate(tmp_path / "huge.json", 1 << 40)
    for path in tmp_path / "huge.json", "/dev/zero":
        with pytest.raises(FormatError, match="larger than 4 MiB"):
            get_format(path)
