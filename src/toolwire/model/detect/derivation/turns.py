"""What a template writes round the calls: reasoning, content, message headers and the end of the turn."""

import re
from dataclasses import replace
from itertools import product

from toolwire.format.markers import leading_layout, trailing_layout
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair
from toolwire.model.detect.cutting import is_tag, marker, marks, shared_end, shared_start
from toolwire.model.detect.derivation.sentinels import (
    CONTENT,
    REASONING,
    VALUES,
    calls,
    holds_sentinel,
    text_of,
    with_holes,
)
from toolwire.model.detect.probes import Probe, Prober, Sample
from toolwire.model.template.habits import ASK

_SPLIT_ON = re.compile(r"""split\(\s*(?:'([^'\\]+)'|"([^"\\]+)")""")
_MAX_SPLITS = 4


def derive_frame(prober: Prober) -> Format:
    """A format with everything but its calls."""
    before, found, after = text_of(prober, Probe(content=CONTENT)).partition(CONTENT)
    if not found:
        before = ""
    frame = _routed(prober, before, after.strip()) or _marked(prober, before)
    if frame.content.open and len(parts := marks(after)) > 1:
        shared = shared_start(after, text_of(prober, calls(1, content=CONTENT)).partition(CONTENT)[2])
        closer = shared if 0 < len(marks(shared)) < len(parts) else leading_layout(after) + parts[0]
        # What ends a turn of calls too is the turn's closer, not the content's.
        if frame.message.open or closer.strip() not in text_of(prober, calls(1)).rpartition(VALUES[1])[2]:
            frame = replace(frame, content=replace(frame.content, close=(closer,)))
    return _with_ends(frame, prober, after)


def without_empty_parts(text: str, frame: Format) -> str:
    """The start of a turn, less the markers that a template writes round reasoning and content even with none."""
    reasoning, content = frame.reasoning, frame.content
    for spellings in (reasoning.open, reasoning.close, content.open, content.close):
        if spellings and text.lstrip().startswith(bare := spellings[0].strip()):
            text = text.lstrip().removeprefix(bare).removeprefix(trailing_layout(spellings[0]))
    for boundary in frame.message.open:
        text = text.removeprefix("".join(frame.message.close)).removeprefix(boundary)
    return text


def next_role(text: str, frame: Format) -> list[str]:
    """How the template goes on after a turn: the next role's opener, and the last tag before that role's text."""
    for end in (*frame.end, *frame.message.close):
        text = text.replace(end, "\n")
    parts = marks(text)
    candidates = parts[:1] + [part for part in parts[-1:] if is_tag(part)]
    return [part for part in candidates if _is_distinct(part) and not holds_sentinel(part)]


def _is_distinct(mark: str) -> bool:
    """Unlike a role's bare name or a bracket, it would not turn up in prose."""
    return is_tag(mark) or (len(mark) > 3 and (mark.isupper() or not mark.replace(" ", "").isalpha()))


def _thinking(prober: Prober, probe: Probe) -> tuple[Sample, str, str] | None:
    """The sample, with its text before and after the reasoning, if the template renders that."""
    sample = prober.sample(probe)
    if sample is None or REASONING not in text_of(prober, probe):
        return None
    before, _, after = sample.text.partition(REASONING)
    return sample, before, after


def _routed(prober: Prober, before_content: str, terminator: str) -> Format | None:
    """A turn is a series of messages if the prompt's last words come again between two of its parts."""
    thinking = _thinking(prober, Probe(content=CONTENT, reasoning=REASONING))
    if thinking:
        sample, header, rest = thinking
        gap, following = rest.partition(CONTENT)[0], before_content
    elif (two := prober.sample(calls(2))) and len(parts := with_holes(text_of(prober, calls(2))).split(VALUES[1])) > 2:
        sample, header = two, ""
        gap, following = parts[1].partition(VALUES[0])[0], parts[0].partition(VALUES[0])[0]
        if terminator and terminator in gap:
            return None  # The second call is in a turn of its own.
    else:
        return None
    if not gap.endswith(following) or (thinking and not header.strip()):
        return None
    gap = gap.removesuffix(following)
    opener = shared_end(gap, sample.prompt[-len(gap) :])
    if not (ahead := marks(gap.removesuffix(opener))) and (inside := marks(opener)):
        # The user's message and the assistant's have the same closer.
        ahead, opener = inside[:1], opener.partition(inside[0])[2]
    if not opener.strip() or not ahead:
        return None

    closer = (ahead[-1],) if _is_distinct(ahead[-1]) else ()
    preamble = text_of(prober, calls(1, content=CONTENT)).partition(VALUES[0])[0].rpartition(CONTENT)[0]
    return Format(
        "derived",
        (),
        reasoning=Pair((header,), closer) if thinking else Pair(),
        content=Pair(marker(before_content)),
        message=Pair((opener,), closer),
        preamble=marker(preamble) if preamble not in (header, before_content) else (),
    )


def _marked(prober: Prober, before_content: str) -> Format:
    """Reasoning between two markers, and content with whatever opens it."""
    answering = _thinking(prober, Probe(content=CONTENT, reasoning=REASONING))
    calling = _thinking(prober, calls(1, reasoning=REASONING))
    content_opener = ""
    if answering:
        gap = answering[2].partition(CONTENT)[0]
        closer = gap.removesuffix(shared_end(gap, before_content))
        if calling and not (closer.strip() and gap.removeprefix(closer).strip()):
            closer = shared_start(gap, calling[2])
        if closer.strip() and gap.removeprefix(closer).strip():
            content_opener = gap.removeprefix(closer)
        else:
            closer = gap
    elif calling:
        gap = calling[2].partition(VALUES[0])[0]
        closer = gap.removesuffix(shared_end(gap, text_of(prober, calls(1)).partition(VALUES[0])[0]))
        if not closer.strip():
            closer = leading_layout(gap) + "".join(marks(gap)[:1])

    if found := answering or calling:
        sample, opener, _ = found
        reasoning = Pair(marker(opener if opener.strip() else _last_mark(sample.prompt) + opener), marker(closer))
    else:
        reasoning = _stripped_reasoning(prober)
    frame = Format("derived", (), reasoning=reasoning if reasoning.close else Pair())
    return replace(frame, content=Pair(marker(content_opener or without_empty_parts(before_content, frame))))


def _stripped_reasoning(prober: Prober) -> Pair:
    """A template with no field for reasoning may still cut it out of past content, which shows its closer."""
    literals = marker(*(single or double for single, double in _SPLIT_ON.findall(prober.source)))[:_MAX_SPLITS]
    for opener, closer in product(("", *literals), literals):
        past = prober.continued(Probe(content=opener + REASONING + closer + CONTENT)) or ""
        if CONTENT in past and REASONING not in past:
            return Pair(marker(_opener_of(closer, prober) or opener), marker(closer))
    return Pair()


def _opener_of(closer: str, prober: Prober) -> str:
    """What the generation prompt writes ahead for the model, or else the closing tag without its slash."""
    question = {"role": "user", "content": CONTENT}
    prompt = prober.render([question], generation_prompt=True, thinking=True) or ""
    past = prober.render([question, {"role": "assistant", "content": REASONING}, question]) or ""
    prompt, past = prompt.partition(CONTENT)[2], past.partition(CONTENT)[2]
    if prefill := prompt.removeprefix(shared_start(prompt, past)).partition(closer)[0].strip():
        return prefill
    return closer.replace("/", "", 1) if "/" in closer else ""


def _with_ends(frame: Format, prober: Prober, after: str) -> Format:
    """A last turn and a turn that is followed may end differently. With no terminator, the next role ends it."""
    closer = "".join(frame.content.close)
    terminator = after.removeprefix(closer).strip()
    following = (prober.continued(Probe(content=CONTENT)) or "").partition(CONTENT)[2].removeprefix(closer).strip()
    if not following.startswith(terminator) and (shared := marks(shared_start(terminator, following))):
        terminator = shared[0]  # The rest is a generation prompt that nobody asked for.
    ends = [terminator]
    # An engine withholds its stop token, so what comes before that must end the turn too.
    if len(parts := marks(terminator)) > 1 and is_tag(parts[-1]) and terminator.count(parts[-1]) == 1:
        ends = [terminator.removesuffix(parts[-1]).strip(), parts[-1]]
    if not following.startswith(marker(*ends, *frame.message.close)):
        ends += [mark for mark in marks(following)[:1] if _is_distinct(mark)]
    frame = replace(frame, end=marker(*ends))
    return replace(frame, run_on=marker(*next_role(following, frame)[:1]))


def _last_mark(prompt: str) -> str:
    return "".join(marks(prompt.rpartition(ASK)[2])[-1:]) + trailing_layout(prompt)
