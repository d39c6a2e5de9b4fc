"""What the engine is asked, so that a call which could not be read is written again from its start."""

from dataclasses import replace
from typing import NamedTuple

from toolwire.engines.base import Generation
from toolwire.errors import InputError
from toolwire.generation.prepare import PreparedRequest, with_next_seed
from toolwire.grammar.opening import call_opening
from toolwire.grammar.rewind import CallSite, rewind
from toolwire.parsing.events import FailedCall


class Resample(NamedTuple):
    kept: str  # The turn's text before the call.
    prefill: str
    generation: Generation


class Spent(NamedTuple):
    """What the turn has used so far."""

    attempts: int
    tokens: int


def plan_resample(prepared: PreparedRequest, text: str, failure: FailedCall, calls: int, spent: Spent) -> Resample:
    """`text` is the turn so far, with this many complete `calls` before the failed one. It may take seconds.

    Nothing of the failed call is kept but a name. After a stray quote, a grammar would close half a value as if whole.
    """
    request = prepared.request
    model = prepared.model
    names = [tool.name for tool in request.tool_choice.allowed(request.tools)]
    name = failure.name if failure.name in names else None
    kept, site = rewind(model.format, text[: failure.offset], failure.raw, calls, name)
    grammar = _grammar(prepared, site)
    prefill = ""
    if grammar is None:
        prefill = call_opening(model.format, replace(site, name=names[0]) if len(names) == 1 else site)
        if prefill[:1].isspace():  # The opener brings its own layout.
            kept = kept.rstrip()

    generation = replace(
        with_next_seed(prepared.continued(kept + prefill, spent.tokens), spent.attempts), grammar=grammar
    )
    return Resample(kept, prefill, generation)


def _grammar(prepared: PreparedRequest, site: CallSite) -> str | None:
    syntax = prepared.engine.grammar_syntax
    if syntax is None:
        return None
    request = prepared.request
    try:
        return prepared.model.call_grammar(request.tools, site, syntax=syntax, tool_choice=request.tool_choice).text
    except InputError:  # The request needed no grammar until now, so its schemas may be such that none can be made.
        return None
