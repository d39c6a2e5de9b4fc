"""The last look at a call that was read to its end: whether it fits its tool, and whether it can be made to."""

from toolwire.json_text import Json, dumps, load_unambiguous
from toolwire.parsing.calls.call import BrokenCall, OpenCall
from toolwire.parsing.limits import MAX_CHECKED
from toolwire.parsing.recovery.fitting import FoundCall, Unreadable, fitted, is_wrapped
from toolwire.parsing.values.validation import violations


def settle(call: OpenCall, streamed: str) -> FoundCall | None:
    """The call as it is passed on, if that is not as it `streamed`. Raises `BrokenCall` if it has no single reading."""
    seen = call.seen
    if seen.retyped:
        call.note("recovered_call", "A value was in a spelling that its type rules out.")
    text = call.reread_arguments or streamed
    needs_look = seen.is_irregular or call.must_fit or call.meant_name or not seen.has_required()
    if needs_look or (seen.has_unchecked and len(text) <= MAX_CHECKED):
        found = _check(call, FoundCall(call.arguments.start.name, text))
        return None if found == (call.arguments.start.name, streamed) else found
    return FoundCall(call.arguments.start.name, text) if call.reread_arguments else None


def _check(call: OpenCall, reading: FoundCall) -> FoundCall:
    try:
        arguments, has_repeats = load_unambiguous(reading.arguments)
    except ValueError as error:
        raise BrokenCall(str(error)) from None
    if has_repeats:
        call.note("duplicate_key")
        reading = reading._replace(arguments=dumps(arguments))
    if call.meant_name or any(violations(arguments, call.schema)):
        return _mend(call, reading) or _pass_on(call, reading, arguments)
    return reading


def _mend(call: OpenCall, reading: FoundCall) -> FoundCall | None:
    if not (call.options.repair and call.options.tools):
        return None
    try:
        mended = fitted(FoundCall(call.meant_name or reading.name, reading.arguments), call.options.tools)
    except Unreadable:
        return None
    call.note("recovered_call", "Its name or its arguments were wrapped in something.")
    return mended


def _pass_on(call: OpenCall, reading: FoundCall, arguments: Json) -> FoundCall:
    """A well-formed call that is wrong goes to the agent, whose error teaches the model."""
    if call.must_fit:
        raise BrokenCall("Its tags are damaged, and what is left does not fit its tool.")
    has_no_key = is_wrapped(arguments, call.schema) and isinstance(arguments.get("arguments"), str)
    if has_no_key and call.options.repair:
        raise BrokenCall("Its arguments are one value with no key.")
    if call.meant_name:
        call.note("undeclared_tool", f"Its name is {reading.name!r}.")
        return reading
    for code, path in violations(arguments, call.schema):
        if not (code == "type_mismatch" and call.seen.mismatches):  # Those are reported with their own text.
            call.note(code, f"It is {path!r}.")
    return reading
