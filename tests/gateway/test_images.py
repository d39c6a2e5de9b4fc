import struct

import pytest

from tests.support.images import conversation, encoded, png

OMITTED = "[image omitted: this model reads only text]"


def test_a_model_that_cannot_see_is_told_of_a_users_image_and_a_tools(gateway, api, stream):
    answer = gateway.ask(api, stream=stream, **conversation(api, ["Look:", png()], [png(), "Saved."]))
    assert (answer.status, answer.content) == (200, "Fine.")
    assert f"Look:\n{OMITTED}" in gateway.sent["prompt"] and f"{OMITTED}\nSaved." in gateway.sent["prompt"]
    assert encoded(png()) not in str(gateway.sent)
    assert len([note for note in answer.extension["notes"] if "'image'" in note]) == 1


@pytest.mark.parametrize(
    ("api", "part", "kind"),
    [
        ("chat", {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}, "audio"),
        ("chat", {"type": "file", "file": {"file_data": "AAAA"}}, "file"),
        ("chat", {"type": "video_url", "video_url": {"url": "data:video/mp4;base64,AAAA"}}, "video"),
        ("responses", {"type": "input_file", "file_id": "file_1"}, "file"),
        ("messages", {"type": "document", "source": {"type": "base64", "data": "AAAA"}}, "document"),
        ("messages", {"type": "container_upload", "file_id": "file_1"}, "container_upload"),
    ],
)
def test_other_media_from_a_user_become_a_note(gateway, api, part, kind):
    answer = gateway.ask(api, **conversation(api, [part]))
    assert f"[{kind} omitted" in gateway.sent["prompt"]
    assert any(repr(kind) in note for note in answer.extension["notes"])


def test_a_users_part_that_is_no_medium_is_refused(gateway, api):
    answer = gateway.ask(api, **conversation(api, [{"type": "txet"}]))
    assert answer.status == 400 and "'txet'" in answer.error["message"]


def test_a_huge_image_is_refused_from_a_user_but_is_a_note_from_a_tool(gateway, api):
    huge = png()[:16] + struct.pack(">II", 1920, 40_000) + png()[24:]
    assert "64 megapixels" in gateway.ask(api, **conversation(api, [huge])).error["message"]
    assert gateway.ask(api, **conversation(api, ["Look."], [huge])).content == "Fine."
