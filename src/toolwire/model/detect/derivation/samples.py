"""The probes that derivation renders. Each name and value is a sentinel, so it can be found."""

from typing import Any

from toolwire.model.detect.probes import Probe, ProbeCall, Prober
from toolwire.model.template.sentinels import IDS, KEYS, NAMES, VALUES

AWKWARD = f'{VALUES[1]} <&"\n{VALUES[1]}'
BARE_CALL = Probe((ProbeCall(IDS[0], NAMES[0], {}),))
MAX_TURN = 6000  # Far above any real template's text for a probe. It bounds the work on a strange one.


def text_of(prober: Prober, probe: Probe) -> str:
    """What the model would have written, or nothing if the template refuses the probe."""
    sample = prober.sample(probe)
    return sample.text if sample and len(sample.text) <= MAX_TURN else ""


def calls(count: int, *, content: str = "", reasoning: str = "") -> Probe:
    """Calls that differ only in name and id, each with two string arguments."""
    arguments = dict(zip(KEYS, VALUES, strict=True))
    return Probe(tuple(ProbeCall(IDS[i], NAMES[i], arguments) for i in range(count)), content, reasoning)


def call_with(value: Any, id: str = IDS[0]) -> Probe:
    """The first call, with another second argument."""
    return Probe((ProbeCall(id, NAMES[0], {KEYS[0]: VALUES[0], KEYS[1]: value}),))


def with_holes(text: str) -> str:
    for hole, sentinels in (("{name}", NAMES), ("{id}", IDS), ("{key}", KEYS)):
        for sentinel in sentinels:
            text = text.replace(sentinel, hole)
    return text
