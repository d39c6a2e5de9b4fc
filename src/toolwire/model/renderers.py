"""The renderers for a model's chat templates."""

from typing import NamedTuple

from toolwire.errors import ModelError
from toolwire.model.files.model_files import ModelFiles
from toolwire.model.template.harmony.evidence import find_imitation
from toolwire.model.template.harmony.renderer import HarmonyRenderer
from toolwire.model.template.jinja.renderer import JinjaRenderer
from toolwire.model.template.renderer import ProbeBudget, Renderer
from toolwire.model.template.typescript.renderer import VARIABLE, TypeScriptRenderer


class Renderers(NamedTuple):
    """As in transformers, a model may have one template for requests with tools and another for the rest."""

    for_tools: Renderer
    for_chat: Renderer


def template_renderers(files: ModelFiles, budget: ProbeBudget) -> Renderers | None:
    templates = files.templates
    if not templates:
        return None
    if len(templates) > 1 and not {"default", "tool_use"} & templates.keys():
        raise ModelError(
            f"{files.name} has several chat templates ({', '.join(templates)}) and none is the default. "
            "Name one with --chat-template (chat_template=)."
        )
    for_chat = templates.get("default") or templates.get("tool_use") or next(iter(templates.values()))
    for_tools = templates.get("tool_use", for_chat)
    renderers = {source: _renderer(source, files, budget) for source in {for_tools, for_chat}}
    return Renderers(renderers[for_tools], renderers[for_chat])


def _renderer(source: str, files: ModelFiles, budget: ProbeBudget) -> Renderer:
    """Some templates give only part of the prompt that the vendor's own code does."""
    template = JinjaRenderer(source, files.named_tokens, budget)
    if VARIABLE in template.variables:
        return TypeScriptRenderer(template)
    if imitation := find_imitation(template, budget):
        return HarmonyRenderer(template, imitation)
    return template
