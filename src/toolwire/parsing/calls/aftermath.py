"""What comes right after a call: the remains of its closers, or text which shows that the call has not ended."""

import re

from toolwire.format.markers import stripped
from toolwire.format.syntax import LiteralBody, TaggedBody
from toolwire.parsing.calls.call import BrokenCall
from toolwire.parsing.calls.plan import CallPlan
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_FRAMING, MAX_LAYOUT, MAX_NOISE
from toolwire.parsing.recovery.framing import Framing, follows_words
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.scanners import Expect, StartsWith, Steps, Until
from toolwire.parsing.scan.source import Source

_LIKE_REMAINS = StartsWith(("<", "]", "```", "|", "/"))
_OPENING_QUOTE_AND_BRACKETS = re.compile(r"""(?:[(\[{=+]|[^\s"'][=,:+] )["'][})\]]+\Z""")
_END_OF_STRING = re.compile(r"""["'>]\s*[})\]]""")


def skip_remains(source: Source, emitter: Emitter, framing: Framing, stops: Lexer) -> Steps[bool]:
    """Takes closers that are damaged or surplus, if they come next."""
    start = source.offset
    if not (yield _LIKE_REMAINS):
        return False
    stop = yield Until(stops, Channel(), start + MAX_NOISE)
    remains = framing.leading_remains(source.slice(start, stop.text_end))
    if not framing.holds_own_word(remains) or (stop.role is roles.EOF and source.finish == "length"):
        source.seek(start)
        return False
    source.seek(start + len(remains))
    emitter.report("noise", remains, start, "It is what is left of a tag.")
    return True


def ends_in_stray_quote(source: Source) -> bool:
    """Whether the quote that ended a call's last string stands where code would open one, as in `print("}")`."""
    return bool(_OPENING_QUOTE_AND_BRACKETS.search(source.before(source.offset, 8)))


def require_real_end(source: Source, plan: CallPlan) -> Steps[None]:
    """Waits for what follows a call that looks whole. Only prose there needs a closer look."""
    end = source.offset
    if not plan.has_closer and (yield from _more_members_follow(source, plan)):
        raise BrokenCall("More of its arguments follow what looked like their end.", is_skipped=True)
    following = yield Expect(plan.between_calls, end + MAX_LAYOUT)
    if following.role is roles.SECTION_CLOSE and not plan.syntax.ends_turn:
        following = yield Expect(plan.between_calls, source.offset + MAX_LAYOUT)
    if following.role is roles.OTHER:
        yield from require_no_more_arguments(source, plan, past_closers=True)
    source.seek(end)


def _more_members_follow(source: Source, plan: CallPlan) -> Steps[bool]:
    """Whether a brace has closed the arguments too early. If so, the rest of them is skipped."""
    next_member: tuple[str, ...] = (',"', ', "')
    if isinstance(plan.syntax.body, LiteralBody):  # Otherwise a brace opens the next call.
        next_member += ("{",)
    if not (yield StartsWith(next_member)):
        return False
    stop = yield Until(plan.turn_stops, Channel())
    source.seek(stop.text_end)
    return True


def require_no_more_arguments(source: Source, plan: CallPlan, *, past_closers: bool = False) -> Steps[None]:
    """Raises if the text that comes next ends a value. Then a stray quote or closer has ended the call too early."""
    start = source.offset
    while (stop := (yield Until(plan.turn_stops, Channel(), start + MAX_FRAMING))).role is roles.CALL_CLOSE:
        if not past_closers:
            break
    text = source.slice(start, stop.text_end)
    body = plan.syntax.body
    if isinstance(body, TaggedBody):
        # No prose touches a call with the quote or the bracket that would end an example of one.
        ends_example = text.startswith(tuple("\"'`)\\")) and not source.before(start, 1).isspace()
        goes_on = ends_example or _closes_raw_value(text, body)
    else:
        goes_on = _closes_literal(text)
    if goes_on:
        source.seek(start + len(text))
        raise BrokenCall("More of its arguments follow what looked like their end.", is_skipped=True)
    source.seek(start)


def _closes_raw_value(text: str, body: TaggedBody) -> bool:
    closer = stripped(body.argument.close)[0].partition("{")[0]
    return any(not follows_words(before) for before in text.split(closer)[:-1])


def _closes_literal(text: str) -> bool:
    surplus = any(text.count(closer) > text.count(opener) for opener, closer in ("{}", "()"))
    return surplus and bool(_END_OF_STRING.search(text))
