"""What a model's Python encoder settles: how its prompts are rendered if it has no template, and its own format."""

import warnings
from dataclasses import replace
from typing import NamedTuple

from toolwire.errors import ModelError
from toolwire.model.detect.detection import Detection, detect
from toolwire.model.detect.probes import Prober
from toolwire.model.files.model_files import ModelFiles
from toolwire.model.renderers import Renderers
from toolwire.model.template.encoder.constants import UnusableEncoder
from toolwire.model.template.encoder.renderer import EncoderRenderer
from toolwire.model.template.renderer import ProbeBudget, Renderer


class Encoder(NamedTuple):
    renderer: Renderer | None
    detection: Detection | None  # None if it does not show which format is the model's.
    fault: str = ""  # Why there is no renderer, as a sentence.

    @property
    def renderers(self) -> Renderers | None:
        return Renderers(self.renderer, self.renderer) if self.renderer else None


def read_encoder(files: ModelFiles) -> Encoder:
    """Its format is proved like a template's. An encoder that cannot render may still tell formats apart as text."""
    usable: dict[str, EncoderRenderer] = {}
    faults = []
    for name, source in files.encoders.items():
        try:
            usable[name] = _renderer(source, files)
        except UnusableEncoder as reason:
            faults.append(f"Its Python encoder {name}, which is read and never run, {reason}.")
    if not usable:
        return _without_renderer(files, " ".join(faults)) if faults else Encoder(None, None)
    renderer, *others = usable.values()
    if any(other.wording != renderer.wording for other in others):
        fault = f"It has several Python encoders that differ ({', '.join(usable)}). Remove all but the model's own."
        return Encoder(None, None, fault)
    try:
        detection = detect(Prober(renderer, ProbeBudget(), files.named_tokens.get("eos_token", "")), files)
    except ModelError:
        return _without_renderer(files, "No format parses back the calls that its Python encoder's constants make.")
    origin = "The model has no Jinja chat template. Its template is made of its Python encoder's constants."
    return Encoder(renderer, replace(detection, evidence=[origin, *detection.evidence]))


def _renderer(source: str, files: ModelFiles) -> EncoderRenderer:
    """An editor that saves a file in the wrong encoding leaves valid Python, with other characters in its markers."""
    renderer = EncoderRenderer(source)
    wording = renderer.wording
    if files.lists_tokens:
        unknown = [
            marker for marker in (wording.bos, wording.user, wording.assistant) if marker not in files.added_tokens
        ]
    else:
        unknown = [] if files.named_tokens.get("bos_token") in (None, wording.bos) else [wording.bos]
    if unknown:
        raise UnusableEncoder(
            f"has the marker {unknown[0]!r}, which is not in the model's vocabulary. It was probably saved in an "
            "encoding other than UTF-8, or belongs to another model. Download it again"
        )
    return renderer


def _without_renderer(files: ModelFiles, fault: str) -> Encoder:
    try:
        with_its_text = detect(None, files)
        by_vocabulary = detect(None, replace(files, encoders={}))
    except ModelError:
        return Encoder(None, None, fault)
    return Encoder(None, None if with_its_text == by_vocabulary else with_its_text, fault)


def beside_encoder(detection: Detection, encoder: Encoder) -> Detection:
    """A template of another version teaches the model calls that it was not trained on. It may then write either."""
    own = encoder.detection
    if own is None or own.format.calls == detection.format.calls:
        return detection
    loss = f"the model's own format: its Python encoder writes {own.format.name}, so those calls are read too"
    warnings.warn(
        f"This chat template leads to the format {detection.format.name}, but the model's own encoder writes "
        f"{own.format.name}. Calls in both are read. Check that the template belongs to this version of the model.",
        stacklevel=5,
    )
    return replace(detection, losses=[*detection.losses, loss], rivals=(*detection.rivals, own.format))
