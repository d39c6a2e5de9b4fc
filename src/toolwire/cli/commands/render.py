"""`toolwire render`: the prompt that the gateway would send, by the gateway's own code."""

import sys
from argparse import Namespace

from toolwire.cli.inputs import is_saved_request, read_request_file
from toolwire.cli.model_flags import load_model
from toolwire.cli.terminal import note, printable
from toolwire.errors import InputError
from toolwire.gateway.apis.chat.request import PROMPT_FIELDS, read_request
from toolwire.gateway.apis.openai.request import thinking_for
from toolwire.generation.prompt import check_conversation, render_prompt
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import read_tools


def run(flags: Namespace) -> None:
    body = read_request_file(flags.request)
    if is_saved_request(body):
        from toolwire.cli.saved_requests import render_saved

        prompt = render_saved(body, flags)
    else:
        request = _read(body)
        prompt = render_prompt(request, load_model(flags))
        prompt.notes = [*request.notes, *prompt.notes]
    # A pipe gets the prompt exactly.
    sys.stdout.write(f"{printable(prompt.text)}\n" if sys.stdout.isatty() else prompt.text)
    for remark in prompt.notes:
        note(f"note: {remark}")


def _read(body: Json) -> GenerationRequest:
    try:
        request = read_request({name: body[name] for name in PROMPT_FIELDS if name in body}).generation
        check_conversation(request)
    except InputError as refusal:
        return _read_as_the_library_does(body, refusal)
    return request


def _read_as_the_library_does(body: Json, refusal: InputError) -> GenerationRequest:
    """The library takes more than the gateway: a template's own roles, the role `function`, any API's tools."""
    effort = body.get("reasoning_effort")
    return GenerationRequest(
        messages=read_messages(body["messages"]),
        tools=read_tools(body.get("tools")) or {},
        thinking=thinking_for(effort),
        effort=effort,
        template_options=body.get("chat_template_kwargs") or {},
        notes=[f"The gateway would refuse this request: {refusal}"],
    )
