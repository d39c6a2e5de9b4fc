"""Choosing a model's format: by round trip through its template, and failing that by the markers it shows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from toolwire.errors import FormatError, ModelError
from toolwire.format.catalog import FORMATS
from toolwire.format.markers import literals
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax
from toolwire.format.tokens import SURE_TOKEN, TAG, call_markers, is_markup, sure_tokens
from toolwire.model.detect.probes import Prober
from toolwire.model.detect.roundtrip import ONE_CALL, PROBES, STRUCTURE, Fit, loses_types, round_trip
from toolwire.model.files.sources import ModelFiles

Source = Literal["catalog", "response_template", "derived", "taught", "given"]
TAUGHT = "hermes"
_FIRST_PROBES = {subject: STRUCTURE[subject] for subject in ("a call", "a second call")}


@dataclass(frozen=True)
class Detection:
    format: Format
    source: Source
    evidence: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    rivals: tuple[Format, ...] = ()  # Those that the evidence supports just as well. Their calls are accepted too.


def detect(prober: Prober | None, files: ModelFiles) -> Detection:
    """`prober` is None for a model with no template."""
    formats = list(FORMATS.values())
    remarks: list[str] = []
    if prober and prober.renders_calls:
        return _by_round_trip(prober, formats, files.response_template)
    if imported := _imported(files.response_template, remarks):
        return Detection(imported, "response_template", ["The checkpoint's response_template describes its calls."])
    if prober and prober.garbled_call:
        raise _unreadable(prober.garbled_call, remarks)
    if prober is None:
        if found := _by_markers(formats, "", files):
            return replace(found, evidence=["The model has no Jinja chat template.", *found.evidence, *remarks])
        raise ModelError(
            "The model has no chat template, and its vocabulary shows no known format. "
            "Give its template with --chat-template (chat_template=), or its format with --format (format=)."
        )
    if prober.shows_tools and (found := _by_markers(formats, prober.tools_prompt() + prober.source, files)):
        evidence = ["The template describes tools but never renders a call.", *found.evidence, *remarks]
        return replace(
            found, evidence=evidence, losses=["a call: toolwire writes past calls, as the template does not"]
        )
    lack = "shows no way to call them" if prober.shows_tools else "ignores them"
    evidence = [f"Given tools, the template {lack}, so toolwire teaches {TAUGHT} in the system prompt.", *remarks]
    return Detection(FORMATS[TAUGHT], "taught", evidence)


def given(format: Format, prober: Prober | None) -> Detection:
    detection = Detection(format, "given", ["The format was given."])
    if prober and prober.renders_calls:
        fit = round_trip(prober, format)
        detection.evidence.append(f"It {'parses' if fit.ok else 'does not parse'} the template's calls back.")
        detection.losses.extend(_losses(fit))
    return detection


def rendered_first(format: Format, prober: Prober) -> Format:
    """A format may cover several generations. What is written and enforced should be the template's own."""
    if len(format.calls) > 1 and prober.renders_calls:
        for syntax in format.calls:
            if round_trip(prober, replace(format, calls=(syntax,)), _FIRST_PROBES).ok:
                format = replace(format, calls=(syntax, *(other for other in format.calls if other != syntax)))
                break
    opens, closes = format.reasoning.open, format.reasoning.close
    if len(opens) == len(closes):
        order = sorted(range(len(opens)), key=lambda n: closes[n].strip() not in prober.source)
        sides = {"open": tuple(opens[n] for n in order), "close": tuple(closes[n] for n in order)}
        format = replace(format, reasoning=replace(format.reasoning, **sides))
    return format


def _losses(fit: Fit) -> list[str]:
    return [*fit.losses, *(f"{subject}: the format does not read it back" for subject in fit.misread)]


def _imported(response_template: Any, remarks: list[str]) -> Format | None:
    if not response_template:
        return None
    from toolwire.format.response_template import import_response_template

    try:
        return import_response_template(response_template)
    except FormatError as refusal:
        remarks.append(f"The checkpoint's response_template was not used: {refusal}")
        return None


def _by_round_trip(prober: Prober, catalog: Sequence[Format], response_template: Any) -> Detection:
    remarks: list[str] = []
    sample = prober.sample(ONE_CALL)
    render = sample.text[:1000] if sample else ""

    def candidates() -> Iterator[tuple[Source, Iterable[Format | None]]]:
        yield "catalog", [format for format in catalog if any(_opens(syntax, render) for syntax in format.calls)]
        yield "response_template", [_imported(response_template, remarks)]
        from toolwire.model.detect.derivation import derive_format

        yield "derived", [derive_format(prober)]

    best: tuple[Source, Format, Fit] | None = None
    for source, formats in candidates():
        fits = [(format, fit) for format in formats if format and (fit := round_trip(prober, format)).ok]
        fits.sort(key=lambda each: (len(each[1].misread), len(each[1].losses), -_shown(each[0], prober)))
        if fits and (best is None or len(fits[0][1].misread) < len(best[2].misread)):
            best = source, *fits[0]
            if others := [format.name for format, fit in fits[1:] if fit == fits[0][1]]:
                remarks.append(f"These parse it back too, and its markers do not favour them: {', '.join(others)}.")
        if best and not best[2].misread:
            break
    if best is None:
        raise _unreadable(render, remarks)
    source, format, fit = best
    exact = len(PROBES) - len(_losses(fit))
    evidence = [
        f"The template writes a call as {render!r}.",
        f"{exact} of {len(PROBES)} probe turns come back exactly.",
    ]
    types = ["a value's type: 3 and \"3\" render alike, so the tool's schema decides"] * loses_types(prober)
    return Detection(format, source, [*evidence, *remarks], _losses(fit) + types)


def _unreadable(render: str, remarks: list[str]) -> ModelError:
    return ModelError(
        f"No format parses back the calls that this chat template renders. It writes a call as {render[:1000]!r}. "
        + "".join(f"{remark} " for remark in remarks)
        + "Name a format, or a format file, with --format (format=)."
    )


def _opens(syntax: Syntax, render: str) -> bool:
    """A quick test that spares compiling a parser for each format of the catalog."""
    return all(
        any(all(word in render for word in " ".join(literals((spelling,))).split()) for spelling in marker)
        for marker in (syntax.section.open, syntax.call.open)
        if marker
    )


def _shown(format: Format, prober: Prober) -> int:
    """How many of the format's reasoning and end markers the template shows. One of each kind is enough."""
    text = prober.source + prober.eos_token
    return sum(any(piece in text for piece in literals(marker)) for marker in (format.reasoning.close, format.end))


def _by_markers(catalog: Sequence[Format], text: str, files: ModelFiles) -> Detection | None:
    """The format whose markers the template's text shows best, and then the vocabulary."""
    added = files.added_tokens
    calls = {format.name: "\n".join(literals(*call_markers(*format.calls))) for format in catalog}
    tags = {
        format.name: {*TAG.findall(calls[format.name]), *SURE_TOKEN.findall(calls[format.name]), *format.run_on}
        for format in catalog
    }
    users = Counter(tag for each in tags.values() for tag in each)
    tokens = [token for token in added if is_markup(token)]
    ranked = []
    for format in catalog:
        # Another role's opener is evidence only if no other format has it.
        in_text = sorted(t for t in tags[format.name] if t in text and (t in calls[format.name] or users[t] == 1))
        in_vocabulary = [token for token in tokens if token in calls[format.name]]
        if in_text or in_vocabulary:
            rank = (
                sum(1 / users[tag] for tag in in_text),
                any(marker in added or marker in text for marker in format.end),
                all(token in added for token in sure_tokens(format.calls[0])),
                # A vocabulary keeps the markers of the model's ancestors, and adds its own after them.
                max((added[token].id for token in in_vocabulary), default=0),
                len(in_vocabulary),
            )
            ranked.append((rank, format, {"template": in_text, "vocabulary": in_vocabulary}))
    if not ranked:
        return None
    best = max(rank for rank, _, _ in ranked)
    tied = [(format, found) for rank, format, found in ranked if rank == best]
    format, found = max(tied, key=lambda each: bool(_encoded_section(each[0], files.encoder)))
    evidence = [f"Its {place} has {', '.join(markers)}." for place, markers in found.items() if markers]
    rivals = tuple(other for other, _ in tied if other is not format)
    if rivals:
        evidence.append(f"That fits {', '.join(rival.name for rival in rivals)} as well, so their calls are read too.")
        section = _encoded_section(format, files.encoder)
        evidence.append(
            f"Its Python encoder, read as text, names the tag {section!r}."
            if section
            else "Nothing tells them apart, so the name may be wrong. --chat-template or --format settles it."
        )
    return Detection(format, "catalog", evidence, rivals=rivals)


def _encoded_section(format: Format, encoder: str) -> str:
    """The last word of the tag round the calls, if the encoder has it in a tag or as a constant."""
    for opener in literals(format.calls[0].section.open[:1]):
        if word := re.search(r" ?\w+(?=>$)", opener):
            spelled = rf"""[}}｜]{word[0]}>|[^=!]= *["']{word[0]}["']"""
            return word[0] if re.search(spelled, encoder) else ""
    return ""
