"""Choosing a model's format: by round trip through its template, and failing that by the markers it shows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from toolwire.errors import FormatError, ModelError
from toolwire.format.catalog import FORMATS
from toolwire.format.markers import Marker, literals, written_text
from toolwire.format.response_template import import_response_template
from toolwire.format.spec import Format
from toolwire.format.syntax import BodyKind, Pair, Syntax
from toolwire.format.tokens import TAG, marker_text
from toolwire.model.detect.derivation.derive import derive_format
from toolwire.model.detect.own_spelling import with_own_spelling
from toolwire.model.detect.probes import Prober, Sample
from toolwire.model.detect.ranking import rank_by_markers
from toolwire.model.detect.reasoning import with_named_reasoning
from toolwire.model.detect.roundtrip import (
    ONE_CALL,
    PROBES,
    STRUCTURE,
    Fit,
    flawless_round_trip,
    loses_types,
    round_trip,
    tidied_round_trip,
)
from toolwire.model.files.model_files import ModelFiles

_TAUGHT = FORMATS["hermes"]
_FIRST_PROBES = {subject: STRUCTURE[subject] for subject in ("a call", "a second call")}
_CALLED = ONE_CALL.calls[0].name
_MAX_SHOWN = 1000  # Characters of a render in the evidence.


class FormatSource(StrEnum):
    GIVEN = "given"
    CATALOG = "catalog"
    RESPONSE_TEMPLATE = "response_template"
    DERIVED = "derived"
    TAUGHT = "taught"


@dataclass(frozen=True)
class Detection:
    format: Format
    source: FormatSource
    evidence: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    rivals: tuple[Format, ...] = ()  # Those that the evidence supports just as well. Their calls are accepted too.


@dataclass(frozen=True)
class _Proof:
    """A format that parses the template's calls back."""

    format: Format
    source: FormatSource
    fit: Fit


def detect(prober: Prober | None, files: ModelFiles) -> Detection:
    """`prober` is None for a model with no template."""
    detection = _detect_calls(prober, files)
    if prober is None or prober.renders_reasoning or detection.source is FormatSource.RESPONSE_TEMPLATE:
        return detection
    format = with_named_reasoning(detection.format, prober)
    if format == detection.format:
        return detection
    return replace(detection, format=format, evidence=[*detection.evidence, _about_reasoning(format.reasoning)])


def _about_reasoning(markers: Pair) -> str:
    if not markers.close:
        return "It never asks for the phrase that ends this format's reasoning, so none is looked for."
    return f"Its reasoning stands between {written_text(markers.open)!r} and {written_text(markers.close)!r}."


def _detect_calls(prober: Prober | None, files: ModelFiles) -> Detection:
    remarks: list[str] = []
    if prober and prober.renders_calls:
        return _by_round_trip(prober, files.response_template, remarks)
    if imported := _imported(files.response_template, remarks):
        evidence = ["The checkpoint's response_template describes its calls."]
        return Detection(imported, FormatSource.RESPONSE_TEMPLATE, evidence)
    if prober is None:
        return _by_vocabulary(files, remarks)
    if garbled := prober.garbled_call():
        raise _unreadable(garbled, remarks)
    return _by_tools_prompt(prober, files, remarks) or _taught(prober, files, remarks)


def given(format: Format, prober: Prober | None) -> Detection:
    evidence = ["The format was given."]
    if not (prober and prober.renders_calls):
        return Detection(format, FormatSource.GIVEN, evidence)
    fit = round_trip(prober, format)
    if not fit.ok:
        fit = tidied_round_trip(prober, format)
    evidence.append(f"It {'parses' if fit.ok else 'does not parse'} the template's calls back.")
    return Detection(format, FormatSource.GIVEN, evidence, _losses(fit))


def rendered_first(format: Format, prober: Prober) -> Format:
    """A format may cover several generations. What is written and enforced should be the template's own."""
    format = replace(format, calls=_own_syntax_first(format, prober))
    return replace(with_own_spelling(format, prober), reasoning=_own_pair_first(format.reasoning, prober))


def _own_syntax_first(format: Format, prober: Prober) -> tuple[Syntax, ...]:
    if len(format.calls) > 1 and prober.renders_calls:
        for syntax in format.calls:
            if round_trip(prober, replace(format, calls=(syntax,)), _FIRST_PROBES).ok:
                return (syntax, *(other for other in format.calls if other != syntax))
    return format.calls


def _own_pair_first(pair: Pair, prober: Prober) -> Pair:
    if len(pair.open) != len(pair.close):
        return pair
    spellings = sorted(zip(pair.open, pair.close, strict=True), key=lambda sides: sides[1].strip() not in prober.source)
    return Pair(tuple(opener for opener, _ in spellings), tuple(closer for _, closer in spellings))


def _by_round_trip(prober: Prober, response_template: Any, remarks: list[str]) -> Detection:
    """A later source is tried only while something is misread, and wins only by misreading less."""
    sample = prober.sample(ONE_CALL)
    call_text = sample.text[:_MAX_SHOWN] if sample else ""
    best: _Proof | None = None
    for proofs in _proofs_by_source(prober, sample, response_template, remarks):
        if proofs and (best is None or len(proofs[0].fit.misread) < len(best.fit.misread)):
            best = proofs[0]
            if equals := [proof.format.name for proof in proofs[1:] if proof.fit == best.fit]:
                remarks.append(f"These parse it back too, and its markers do not favour them: {', '.join(equals)}.")
        if best and not best.fit.misread:
            break
    if best is None:
        raise _unreadable(call_text, remarks)
    losses = _losses(best.fit)
    evidence = [
        f"The template writes a call as {call_text!r}.",
        f"{len(PROBES) - len(losses)} of {len(PROBES)} probe turns come back exactly.",
    ]
    if loses_types(prober):
        losses.append("a value's type: 3 and \"3\" render alike, so the tool's schema decides")
    return Detection(best.format, best.source, [*evidence, *remarks], losses)


def _proofs_by_source(
    prober: Prober, call: Sample | None, response_template: Any, remarks: list[str]
) -> Iterator[list[_Proof]]:
    """From the most trusted source to the least. The work for each is done only when it is asked for."""
    likely = [format for format in FORMATS.values() if _may_open(format, call)]
    likeliest = [format for format in likely if _knows_lead(format, call)]
    # Nearly always one of the catalog's is flawless, so at first each is dropped at its first fault.
    yield _proofs(prober, FormatSource.CATALOG, likeliest, flawless_round_trip)
    yield _proofs(prober, FormatSource.CATALOG, likely, round_trip)
    # The model was trained on its vendor's text, and not on the indentation of someone's copy of the template.
    yield _proofs(prober, FormatSource.CATALOG, likely, tidied_round_trip)
    if imported := _imported(response_template, remarks):
        yield _proofs(prober, FormatSource.RESPONSE_TEMPLATE, [imported], round_trip)
    if derived := derive_format(prober):
        yield _proofs(prober, FormatSource.DERIVED, [derived], round_trip)


def _proofs(
    prober: Prober, source: FormatSource, formats: Iterable[Format], prove: Callable[[Prober, Format], Fit]
) -> list[_Proof]:
    """The best first. The sort is stable, so the catalog's order settles a tie."""
    tried = (_Proof(format, source, prove(prober, format)) for format in formats)
    return sorted(
        (proof for proof in tried if proof.fit.ok),
        key=lambda proof: (len(proof.fit.misread), len(proof.fit.losses), -_markers_shown(proof.format, prober)),
    )


def _may_open(format: Format, call: Sample | None) -> bool:
    """A quick test that spares compiling a parser for each format of the catalog."""
    text = "".join(call.text.split()) if call else ""
    prompt = "".join(call.prompt.split()) if call else ""

    def is_shown(marker: Marker, text: str) -> bool:
        words = (" ".join(literals((spelling,))).split() for spelling in marker)
        return not marker or any(all(word in text for word in each) for each in words)

    def may_open(syntax: Syntax) -> bool:
        if format.routed and not literals(syntax.section.open, syntax.call.open):
            return is_shown(format.message.open, prompt) and text.startswith(_CALLED)
        if syntax.body.kind is BodyKind.PYTHON and "(" not in text:
            return False
        if syntax.body.kind is BodyKind.ENVELOPE and "{" not in text:
            return False
        return is_shown(syntax.section.open, text) and is_shown(syntax.call.open, text)

    return any(map(may_open, format.calls))


def _knows_lead(format: Format, call: Sample | None) -> bool:
    """Whether each tag before the call's name and body is the format's. Any other would be left in the content."""
    lead = call.text.partition(_CALLED)[0].partition("{")[0] if call else ""
    markers = marker_text(format)
    return all(tag in markers for tag in TAG.findall(lead))


def _markers_shown(format: Format, prober: Prober) -> int:
    """How many of the format's reasoning and end markers the template shows. One of each kind is enough."""
    text = prober.source + prober.eos_token
    return sum(any(piece in text for piece in literals(marker)) for marker in (format.reasoning.close, format.end))


def _by_vocabulary(files: ModelFiles, remarks: list[str]) -> Detection:
    ranking = rank_by_markers(list(FORMATS.values()), "", files)
    if ranking is None:
        raise ModelError(
            "The model has no chat template, and its vocabulary shows no known format. "
            "Give its template with --chat-template (chat_template=), or its format with --format (format=)."
        )
    evidence = ["The model has no Jinja chat template.", *ranking.evidence, *remarks]
    return Detection(ranking.best, FormatSource.CATALOG, evidence, rivals=ranking.rivals)


def _by_tools_prompt(prober: Prober, files: ModelFiles, remarks: list[str]) -> Detection | None:
    if not prober.shows_tools:
        return None
    ranking = rank_by_markers(list(FORMATS.values()), prober.tools_prompt() + prober.source, files)
    if ranking is None:
        return None
    evidence = ["The template describes tools but never renders a call.", *ranking.evidence, *remarks]
    losses = ["a call: toolwire writes past calls, as the template does not"]
    return Detection(ranking.best, FormatSource.CATALOG, evidence, losses, ranking.rivals)


def _taught(prober: Prober, files: ModelFiles, remarks: list[str]) -> Detection:
    lack = "shows no way to call them" if prober.shows_tools else "ignores them"
    reason = f"Given tools, the template {lack}, so toolwire teaches {_TAUGHT.name} in the system prompt."
    if prober.shows_tools and not files.added_tokens:
        remarks = [*remarks, "The model's vocabulary may show a format of its own. Load its folder or its hub id."]
    return Detection(_TAUGHT, FormatSource.TAUGHT, [reason, *remarks])


def _imported(response_template: Any, remarks: list[str]) -> Format | None:
    if not response_template:
        return None
    try:
        return import_response_template(response_template)
    except FormatError as refusal:
        remarks.append(f"The checkpoint's response_template was not used: {refusal}")
        return None


def _losses(fit: Fit) -> list[str]:
    return [*fit.losses, *(f"{subject}: the format does not read it back" for subject in fit.misread)]


def _unreadable(call_text: str, remarks: list[str]) -> ModelError:
    return ModelError(
        "No format parses back the calls that this chat template renders. "
        f"It writes a call as {call_text[:_MAX_SHOWN]!r}. "
        + "".join(f"{remark} " for remark in remarks)
        + "Name a format, or a format file, with --format (format=)."
    )
