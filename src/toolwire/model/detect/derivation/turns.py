"""What a template writes round the calls: reasoning, content, message headers and the end of the turn."""

import re
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from toolwire.format.markers import is_phrase, leading_layout, trailing_layout
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair
from toolwire.model.detect.derivation.samples import calls, text_of, with_holes
from toolwire.model.detect.probes import Probe, Prober
from toolwire.model.detect.splitting import (
    as_marker,
    end_of_shared_start,
    is_tag,
    shared_end,
    shared_start,
    split_markers,
)
from toolwire.model.template.sentinels import (
    ANSWER,
    ASK,
    QUESTION,
    REPLY,
    THOUGHT,
    VALUES,
    holds_sentinel,
)

_SPLIT_ON = re.compile(r"""split\(\s*(?:'([^'\\]+)'|"([^"\\]+)")""")
_MAX_SPLITS = 4


def derive_frame(prober: Prober) -> Format:
    """A format with everything but its calls."""
    before, found, after = text_of(prober, Probe(content=ANSWER)).partition(ANSWER)
    if not found:
        before = ""
    frame = _routed(prober, before, after.strip()) or _marked(prober, before)
    if frame.content.open and (closer := _content_closer(prober, frame, after)):
        frame = replace(frame, content=replace(frame.content, close=(closer,)))
    return _with_ends(frame, prober, after)


def _content_closer(prober: Prober, frame: Format, after_answer: str) -> str:
    """Of several markers after an answer, the first ones close the content, and the last ends the turn."""
    parts = split_markers(after_answer)
    if len(parts) < 2:
        return ""
    closer = shared_start(after_answer, text_of(prober, calls(1, content=ANSWER)).partition(ANSWER)[2])
    if not 0 < len(split_markers(closer)) < len(parts):
        closer = leading_layout(after_answer) + parts[0]
    # What ends a turn of calls too is the turn's closer, not the content's.
    ends_calls = closer.strip() in text_of(prober, calls(1)).rpartition(VALUES[1])[2]
    return closer if frame.routed or not ends_calls else ""


def without_empty_parts(text: str, frame: Format) -> str:
    """The start of a turn, less the markers that a template writes round reasoning and content even with none."""
    for spellings in (frame.reasoning.open, frame.reasoning.close, frame.content.open, frame.content.close):
        if spellings and text.lstrip().startswith(bare := spellings[0].strip()):
            text = text.lstrip().removeprefix(bare).removeprefix(trailing_layout(spellings[0]))
    for boundary in frame.message.open:
        text = text.removeprefix("".join(frame.message.close)).removeprefix(boundary)
    return text


def next_role(text: str, frame: Format) -> list[str]:
    """How the template goes on after a turn: the next role's opener, and the last tag before that role's text."""
    for end in (*frame.end, *frame.message.close):
        text = text.replace(end, "\n")
    parts = split_markers(text)
    candidates = parts[:1] + [part for part in parts[-1:] if is_tag(part)]
    return [part for part in candidates if _is_distinct(part) and not holds_sentinel(part)]


def _is_distinct(mark: str) -> bool:
    """Unlike a role's bare name or a bracket, it would not turn up in prose."""
    return is_tag(mark) or (len(mark) > 3 and (mark.isupper() or not mark.replace(" ", "").isalpha()))


class _Thought(NamedTuple):
    """A render with reasoning in it."""

    prompt: str
    prefill: str  # What the generation prompt writes ahead for the model, and history leaves out.
    before: str  # The turn's text up to the reasoning,
    after: str  # and from its end.


def _thought(prober: Prober, probe: Probe) -> _Thought | None:
    """None if the template does not render the probe's reasoning."""
    sample = prober.sample(probe)
    if sample is None or THOUGHT not in text_of(prober, probe):
        return None
    before, _, after = sample.text.partition(THOUGHT)
    history, generation = (text.partition(ASK)[2] for text in (sample.prompt, sample.generation_prompt))
    return _Thought(sample.prompt, generation[end_of_shared_start(generation, history) :], before, after)


def _routed(prober: Prober, before_content: str, terminator: str) -> Format | None:
    """A turn is a series of messages if the prompt's last words come again between two of its parts."""
    thought = _thought(prober, Probe(content=ANSWER, reasoning=THOUGHT))
    message = _message_after_thought(thought, before_content) if thought else _message_after_call(prober, terminator)
    if message is None:
        return None
    header = thought.before if thought else ""
    preamble = text_of(prober, calls(1, content=ANSWER)).partition(VALUES[0])[0].rpartition(ANSWER)[0]
    return Format(
        "derived",
        (),
        reasoning=Pair((header,), message.close) if thought else Pair(),
        content=Pair(as_marker(before_content)),
        message=message,
        preamble=as_marker(preamble) if preamble not in (header, before_content) else (),
    )


def _message_after_thought(thought: _Thought, content_header: str) -> Pair | None:
    if not thought.before.strip():
        return None
    return _message_markers(thought.after.partition(ANSWER)[0], content_header, thought.prompt)


def _message_after_call(prober: Prober, terminator: str) -> Pair | None:
    sample = prober.sample(calls(2))
    parts = with_holes(text_of(prober, calls(2))).split(VALUES[1])
    if sample is None or len(parts) <= 2:
        return None
    call_header, gap = (part.partition(VALUES[0])[0] for part in parts[:2])
    if terminator and terminator in gap:
        return None  # The second call is in a turn of its own.
    return _message_markers(gap, call_header, sample.prompt)


def _message_markers(gap: str, next_header: str, prompt: str) -> Pair | None:
    """From the gap between two parts of a turn: a closer, an opener as at the prompt's end, and the next header."""
    if not gap.endswith(next_header):
        return None
    gap = gap.removesuffix(next_header)
    opener = shared_end(gap, prompt[-len(gap) :])
    ahead = split_markers(gap.removesuffix(opener))
    if not ahead and (inside := split_markers(opener)):
        # The user's message and the assistant's have the same closer.
        ahead = inside[:1]
        opener = opener.partition(inside[0])[2]
    if not opener.strip() or not ahead:
        return None
    return Pair((opener,), (ahead[-1],) if _is_distinct(ahead[-1]) else ())


def _marked(prober: Prober, before_content: str) -> Format:
    """Reasoning between two markers, and content with whatever opens it."""
    answering = _thought(prober, Probe(content=ANSWER, reasoning=THOUGHT))
    calling = _thought(prober, calls(1, reasoning=THOUGHT))
    content_opener = ""
    if answering:
        closer = _closer_before_answer(answering, calling, before_content)
        content_opener = answering.after.partition(ANSWER)[0].removeprefix(closer)
        reasoning = _reasoning_markers(answering, closer)
    elif calling:
        reasoning = _reasoning_markers(calling, _closer_before_call(calling, prober))
    else:
        reasoning = stripped_reasoning(prober)
    frame = Format("derived", (), reasoning=reasoning if reasoning.close else Pair())
    return replace(frame, content=Pair(as_marker(content_opener or without_empty_parts(before_content, frame))))


def _reasoning_markers(thought: _Thought, closer: str) -> Pair:
    """An opener that the turn lacks is what only the generation prompt writes, or else the prompt's last marker."""
    opener = thought.before
    if not opener.strip():
        opener = thought.prefill if thought.prefill.strip() else _last_mark(thought.prompt) + thought.before
    return Pair(as_marker(opener), as_marker(closer))


def _closer_before_answer(answering: _Thought, calling: _Thought | None, before_content: str) -> str:
    """The gap after the reasoning is all closer, unless another render shows where the content's opener starts."""
    gap = answering.after.partition(ANSWER)[0]
    guesses = [gap.removesuffix(shared_end(gap, before_content))]
    if calling:
        guesses.append(shared_start(gap, calling.after))
    return next((closer for closer in guesses if closer.strip() and gap.removeprefix(closer).strip()), gap)


def _closer_before_call(calling: _Thought, prober: Prober) -> str:
    gap = calling.after.partition(VALUES[0])[0]
    before_call = text_of(prober, calls(1)).partition(VALUES[0])[0]
    closer = gap.removesuffix(shared_end(gap, before_call))
    return closer if closer.strip() else leading_layout(gap) + "".join(split_markers(gap)[:1])


def stripped_reasoning(prober: Prober) -> Pair:
    """A template with no field for reasoning may still cut it out of past content, which shows its closer."""
    literals = as_marker(*(single or double for single, double in _SPLIT_ON.findall(prober.source)))[:_MAX_SPLITS]
    for opener, closer in product(("", *literals), literals):
        past = prober.continued(Probe(content=opener + THOUGHT + closer + ANSWER)) or ""
        if ANSWER in past and THOUGHT not in past:
            layout = "\n" if is_phrase(closer) else ""  # So that a sentence may quote it.
            return Pair(as_marker(_opener_of(closer, prober) or opener), as_marker(layout + closer))
    return Pair()


def _opener_of(closer: str, prober: Prober) -> str:
    """What the generation prompt writes ahead for the model, or else the closing tag without its slash."""
    prompt = prober.render([QUESTION], generation_prompt=True, thinking=True) or ""
    past = prober.render([QUESTION, REPLY, QUESTION]) or ""
    prompt, past = (text.partition(ASK)[2] for text in (prompt, past))
    if prefill := prompt.removeprefix(shared_start(prompt, past)).partition(closer)[0].strip():
        return prefill
    return closer.replace("/", "", 1) if "/" in closer else ""


def _with_ends(frame: Format, prober: Prober, after: str) -> Format:
    """A last turn and a turn that is followed may end differently. With no terminator, the next role ends it."""
    closer = "".join(frame.content.close)
    terminator = after.removeprefix(closer).strip()
    following = (prober.continued(Probe(content=ANSWER)) or "").partition(ANSWER)[2].removeprefix(closer).strip()
    if not following.startswith(terminator) and (shared := split_markers(shared_start(terminator, following))):
        terminator = shared[0]  # The rest is a generation prompt that nobody asked for.
    ends = [terminator]
    # An engine withholds its stop token, so what comes before that must end the turn too.
    if len(parts := split_markers(terminator)) > 1 and is_tag(parts[-1]) and terminator.count(parts[-1]) == 1:
        ends = [terminator.removesuffix(parts[-1]).strip(), parts[-1]]
    if not following.startswith(as_marker(*ends, *frame.message.close)):
        ends += [mark for mark in split_markers(following)[:1] if _is_distinct(mark)]
    frame = replace(frame, end=as_marker(*ends))
    return replace(frame, run_on=as_marker(*next_role(following, frame)[:1]))


def _last_mark(prompt: str) -> str:
    return "".join(split_markers(prompt.rpartition(ASK)[2])[-1:]) + trailing_layout(prompt)
