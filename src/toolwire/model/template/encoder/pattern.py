"""Text with named holes, in the syntax of `str.format`.

That method is never called on it. It would follow `{content.__class__}` into our objects, pad `{content:9999999999}`,
and lose the trace of what it fills in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Formatter

from toolwire.model.template import traced
from toolwire.model.template.encoder.constants import UnusableEncoder


@dataclass(frozen=True)
class Pattern:
    texts: tuple[str, ...]  # Before each hole, and after the last.
    holes: tuple[str, ...]

    def fill(self, **values: str) -> str:
        pieces = [self.texts[0]]
        for hole, text in zip(self.holes, self.texts[1:], strict=True):
            pieces += (values[hole], text)
        return traced.concat(pieces)


def read_pattern(name: str, text: str, holes: Sequence[str], known: Mapping[str, str], limit: int) -> Pattern:
    """The `known` holes are filled at once. Each of `holes` must stand once, so that no input is lost or multiplied."""
    if len(text) > limit:
        raise UnusableEncoder(f"has a {name} of more than {limit:,} characters")
    try:
        fields = list(Formatter().parse(text))
    except ValueError:
        raise UnusableEncoder(f"has a stray brace in {name}") from None
    texts = [""]
    found = []
    for literal, hole, padding, conversion in fields:
        texts[-1] += literal
        if hole is None:
            continue
        if padding or conversion or (hole not in known and hole not in holes):
            raise UnusableEncoder(f"has a hole in {name} that toolwire cannot fill: {hole[:40]!r}")
        if hole in holes:
            found.append(hole)
            texts.append("")
        else:
            texts[-1] += known[hole]
    if sorted(found) != sorted(holes):
        raise UnusableEncoder(f"has a {name} that does not hold exactly these holes: {', '.join(holes)}")
    return Pattern(tuple(texts), tuple(found))
