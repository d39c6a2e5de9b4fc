"""Mistral's tekken.json: a vocabulary for tiktoken, with the control tokens before it and a version of the prompt."""

import json
import warnings
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolwire.model.files.layout import TEKKEN
from toolwire.model.files.model_files import ModelFiles

# An early file lists no control tokens, since the file format fixed them.
_EARLY_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)
_MAX_CONTROL_TOKENS = 100_000
_BYTES = 256  # The first ranks.
# mistral-common normalizes a request before it encodes it, and its template leaves these steps out.
_NORMALIZING = """
{%- for tool in tools or [] %}
    {%- set function = tool.function %}
    {%- set described = {'name': function.name, 'description': function.get('description') or ''} %}
    {%- set _ = tool.clear() %}
    {%- set _ = tool.update(type='function', function=dict(described, parameters=function.get('parameters') or {})) %}
{%- endfor %}
{%- for message in messages if message.role == 'assistant' %}
    {%- for call in message.tool_calls or [] if call.function.arguments is string %}
        {%- set _ = call.function.update(arguments=call.function.arguments | from_json) %}
    {%- endfor %}
    {%- set is_plain = message.content is string and not message.reasoning_content %}
    {%- if is_plain and message.content.strip(' ') and message is not sameas messages[-1] %}
        {%- set _ = message.update(content=message.content.rstrip(' ')) %}
    {%- endif %}
{%- endfor -%}
"""
# In version 3 a result that is JSON stands in the prompt as that value. The template does this only for numbers.
_RESULT_AS_TEXT = "set tool_content = message['content']|string"
_RESULT_AS_VALUE = "set tool_content = (message['content'] or '{}')|json_or_text"
_INSTALL = (
    "with pip install '.[mistral]' in toolwire's folder, or pip install 'toolwire[mistral] @ git+URL' with the "
    "repository's URL"
)
_OR_GIVE = "Or give a template with --chat-template (chat_template=)."


def control_tokens(tekken: Mapping[str, Any]) -> dict[int, str]:
    """By id. Those that the file only counts have the names that mistral-common gives them."""
    listed = {int(entry["rank"]): entry["token_str"] for entry in tekken.get("special_tokens") or ()}
    count = tekken.get("config", {}).get("default_num_special_tokens", 0)
    if count > _MAX_CONTROL_TOKENS:
        raise ValueError("it counts too many control tokens")
    return {id: f"<SPECIAL_{id}>" for id in range(count)} | (listed or dict(enumerate(_EARLY_TOKENS)))


def tekken_ranks(tekken: Mapping[str, Any]) -> dict[bytes, int]:
    """The id of each ordinary token. The file holds more of them than the model has."""
    first = tekken["config"]["default_num_special_tokens"]
    entries = tekken["vocab"][: tekken["config"]["default_vocab_size"] - first]
    return {b64decode(entry["token_bytes"], validate=True): first + entry["rank"] for entry in entries}


def add_template(files: ModelFiles, tekken: Mapping[str, Any]) -> None:
    """The one that mistral-common writes, or else advice on how to get it. Parsing needs neither, so nothing raises."""
    try:
        template = _written_template(tekken)
    except ImportError as cause:
        files.template_advice = (
            f"Making one from its {TEKKEN} needs the extra 'mistral' ({cause}). Install it {_INSTALL}. {_OR_GIVE}"
        )
    except Exception as cause:  # A broken install may raise anything, and so may a file that is too new for it.
        detail = str(cause).partition("\n")[0].rstrip(".")
        files.template_advice = (
            f"mistral-common could not make one from its {TEKKEN} ({type(cause).__name__}: {detail}). "
            f"Check the file, and upgrade the extra 'mistral' {_INSTALL}, adding --upgrade. {_OR_GIVE}"
        )
    else:
        if tekken["config"]["version"] == "v3":
            template = _with_results_as_values(template, files.name)
        files.templates = {"default": _NORMALIZING + template}


def _with_results_as_values(template: str, name: str) -> str:
    if _RESULT_AS_TEXT not in template:
        warnings.warn(
            f"This release of mistral-common writes the template for {name} in a way that toolwire does not know, so a "
            "tool's result that is JSON may reach the model as a quoted string. Upgrade toolwire.",
            stacklevel=1,
        )
    return template.replace(_RESULT_AS_TEXT, _RESULT_AS_VALUE)


def _written_template(tekken: Mapping[str, Any]) -> str:
    from mistral_common.integrations.chat_templates.chat_templates import convert_tokenizer_to_chat_template

    # It reads only plain UTF-8, and spends a second on a vocabulary that the template does not depend on.
    config = tekken["config"] | {"default_vocab_size": tekken["config"]["default_num_special_tokens"] + _BYTES}
    with TemporaryDirectory() as folder:
        abridged = Path(folder, TEKKEN)
        abridged.write_text(json.dumps({**tekken, "config": config, "vocab": tekken["vocab"][:_BYTES]}), "utf-8")
        return convert_tokenizer_to_chat_template(abridged)
