"""Small model folders and conversations, made on the spot."""

import functools
import json

import pytest

from tests.support.templates import ABSENT_TEMPLATES, shared_index, trl_templates
from toolwire.messages.reading import read_messages
from toolwire.model.detect.probes import Prober
from toolwire.model.model import Model
from toolwire.model.template.jinja.renderer import JinjaRenderer
from toolwire.model.template.renderer import ProbeBudget

REAL_TEMPLATES = [*trl_templates(), *shared_index()]
every_template = pytest.mark.parametrize("path", [*REAL_TEMPLATES, *ABSENT_TEMPLATES], ids=lambda path: path.stem)
EDGE_TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@functools.cache
def model_of(source):
    """Loading is the slow part of these tests, so they share one model for each template's text."""
    return Model.from_template(source, name="real", **EDGE_TOKENS)


def real_model(path):
    return model_of(path.read_text(encoding="utf-8"))


def prober_for(source, bos_token="", eos_token=""):
    """For a template whose format need not be known."""
    budget = ProbeBudget()
    return Prober(JinjaRenderer(source, {"bos_token": bos_token, "eos_token": eos_token}, budget), budget, eos_token)


def prompt_of(model, messages, tools=None, **options):
    """The prompt that the gateway would send, for messages as dicts."""
    return model.prompt(read_messages(messages), tools, **options)


def ids_of(model, prompt):
    return model.tokenizer.encode_quoting(prompt.exact_text, prompt.quotes)


def tool(name, description="A tool.", **types):
    properties = {key: {"type": type, "description": f"The {key}."} for key, type in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = [tool("get_weather", city="string", days="integer"), tool("search", query="string")]


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def call(id, name, **arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def calls(*made, content=None, **more):
    return says("assistant", content, tool_calls=list(made), **more)


def result(id, content):
    return says("tool", content, tool_call_id=id)


def model_folder(path, template=None, *, special=(), ordinary=(), settings=None, **files):
    """Added tokens are numbered from 1000. Each of `files` is saved as JSON under its name."""
    path.mkdir(exist_ok=True)
    added = {1000 + n: {"content": text, "special": text in special} for n, text in enumerate([*special, *ordinary])}
    files["tokenizer_config"] = ({"added_tokens_decoder": added} if added else {}) | (settings or {})
    for name, value in files.items():
        (path / f"{name}.json").write_text(json.dumps(value))
    if template is not None:
        text = template if isinstance(template, str) else template.read_text(encoding="utf-8")
        (path / "chat_template.jinja").write_text(text, encoding="utf-8")
    return path


def template_writing(each_call, before="", after=""):
    return (
        "{{ tools|tojson if tools }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
        f"{{% if m.tool_calls %}}{before}{{% for c in m.tool_calls %}}{each_call}{{% endfor %}}{after}{{% endif %}}"
        "<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


KIMI_LIKE = template_writing(
    "<|tool_call_begin|>{{ c.id }}<|tool_call_argument_begin|>{{ c.function.arguments|tojson }}<|tool_call_end|>",
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
)
