"""Slips in the markers of reasoning: one that is doubled, half gone, or out of place."""

from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_HELD, MAX_LAYOUT
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.roles import MarkerRole
from toolwire.parsing.scan.scanners import Expect, Skip, Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.plan import TurnPlan


def skip_twin_opener(source: Source, openers: Lexer, role: MarkerRole = roles.REASONING_OPEN) -> Steps[None]:
    """An opener right after its twin is layout."""
    start = source.offset
    twin = yield Expect(openers, start + MAX_LAYOUT)
    if twin.role is not role:
        source.seek(start)


def take_bare_label(source: Source, emitter: Emitter, plan: TurnPlan) -> Steps[bool]:
    """Whether reasoning starts here with only the word of its opener. Nothing but its closer can show that."""
    label = source.offset
    if not (yield Skip(plan.reasoning_label)):
        return False
    start = source.offset
    end = yield Until(plan.reasoning_ends, Channel(), start + MAX_HELD)
    if end.role is not roles.REGION_CLOSE:
        source.seek(label)
        return False
    source.seek(start)
    emitter.report("noise", plan.reasoning_label, label, "It is what is left of a tag.")
    return True
