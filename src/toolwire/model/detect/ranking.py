"""For a model that shows no call: the format whose markers its template and its vocabulary hold."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toolwire.format.markers import literals
from toolwire.format.spec import Format
from toolwire.format.tokens import call_markers, is_markup, sure_tokens, token_like
from toolwire.model.files.model_files import AddedToken, ModelFiles

_OF_A_RESULT = re.compile("tool|function", re.IGNORECASE)


@dataclass(frozen=True)
class Ranking:
    best: Format
    rivals: tuple[Format, ...]  # Those that the evidence supports just as well.
    evidence: list[str]


class _Rank(NamedTuple):
    """From the strongest kind of evidence to the weakest."""

    tags_in_template: float  # A tag that several formats share counts for less.
    shows_end: bool
    has_all_tokens: bool
    newest_token: int  # A vocabulary keeps the markers of the model's ancestors, and adds its own after them.
    tokens: int


@dataclass(frozen=True)
class _Candidate:
    format: Format
    in_template: list[str]
    in_vocabulary: list[str]


def rank_by_markers(catalog: Sequence[Format], template_text: str, files: ModelFiles) -> Ranking | None:
    users = Counter(tag for format in catalog for tag in _tags(format))
    tokens = [token for token in files.added_tokens if is_markup(token)]
    ranked = [
        (_rank(candidate, users, template_text, files.added_tokens), candidate)
        for format in catalog
        if (candidate := _candidate(format, users, template_text, tokens))
    ]
    if not ranked:
        return None
    highest = max(rank for rank, _ in ranked)
    tied = [candidate for rank, candidate in ranked if rank == highest]
    best = next((each for each in tied if _section_in_encoder(each.format, files.encoder)), tied[0])
    rivals = tuple(each.format for each in tied if each is not best)
    return Ranking(best.format, rivals, _evidence(best, rivals, files.encoder))


def _call_text(format: Format) -> str:
    return "\n".join(literals(*call_markers(*format.calls)))


def _tags(format: Format) -> set[str]:
    """Those of its calls and its results. Any family may have the same markers for the other roles."""
    return {*token_like(_call_text(format)), *filter(_OF_A_RESULT.search, format.run_on)}


def _candidate(format: Format, users: Counter[str], template_text: str, tokens: list[str]) -> _Candidate | None:
    calls = _call_text(format)
    # A result's opener is evidence only if no other format has it.
    in_template = sorted(tag for tag in _tags(format) if tag in template_text and (tag in calls or users[tag] == 1))
    in_vocabulary = [token for token in tokens if token in calls]
    return _Candidate(format, in_template, in_vocabulary) if in_template or in_vocabulary else None


def _rank(candidate: _Candidate, users: Counter[str], template_text: str, added: Mapping[str, AddedToken]) -> _Rank:
    format = candidate.format
    return _Rank(
        tags_in_template=sum(1 / users[tag] for tag in candidate.in_template),
        shows_end=any(marker in added or marker in template_text for marker in format.end),
        has_all_tokens=all(token in added for token in sure_tokens(format.calls[0])),
        newest_token=max((added[token].id for token in candidate.in_vocabulary), default=0),
        tokens=len(candidate.in_vocabulary),
    )


def _evidence(best: _Candidate, rivals: Sequence[Format], encoder: str) -> list[str]:
    places = {"template": best.in_template, "vocabulary": best.in_vocabulary}
    evidence = [f"Its {place} has {', '.join(markers)}." for place, markers in places.items() if markers]
    if not rivals:
        return evidence
    evidence.append(f"That fits {', '.join(rival.name for rival in rivals)} as well, so their calls are read too.")
    if section := _section_in_encoder(best.format, encoder):
        evidence.append(f"Its Python encoder, read as text, names the tag {section!r}.")
    else:
        evidence.append("Nothing tells them apart, so the name may be wrong. --chat-template or --format settles it.")
    return evidence


def _section_in_encoder(format: Format, encoder: str) -> str:
    """The last word of the tag round the calls, if the encoder has it in a tag or as a constant."""
    for opener in literals(format.calls[0].section.open[:1]):
        if word := re.search(r" ?\w+(?=>$)", opener):
            spelled = rf"""[}}｜]{word[0]}>|[^=!]= *["']{word[0]}["']"""
            return word[0] if re.search(spelled, encoder) else ""
    return ""
