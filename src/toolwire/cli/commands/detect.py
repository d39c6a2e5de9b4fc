"""`toolwire detect`."""

from argparse import Namespace

from toolwire.cli.display import console, sample_call, show_field
from toolwire.cli.model_flags import load_model
from toolwire.cli.terminal import note, one_line, to_json
from toolwire.json_text import Json
from toolwire.model.model import Model


def run(flags: Namespace) -> None:
    model = load_model(flags)
    if flags.json:
        print(to_json(_facts(model)))
    else:
        _show(model)
    if flags.save:
        model.format.save(flags.save)
        note(f"Saved the format to {flags.save}.")


def _facts(model: Model) -> Json:
    return {
        "model": model.name,
        "format": model.format.name,
        "source": model.format_source,
        "evidence": model.detection.evidence,
        "losses": model.detection.losses,
        "schema_losses": model.schema_losses(),
        "renders": not model.render_fault,
        "render_error": model.render_fault or None,
        "stop_markers": model.stop_markers,
        "special_markers": sorted(model.special_markers),
    }


def _show(model: Model) -> None:
    out = console()
    show_field(out, "model", model.name)
    show_field(out, "format", model.format.name, style="bold green")
    show_field(out, "source", model.format_source)
    if model.render_fault:
        show_field(out, "cannot render", model.render_fault, style="bold red")
    show_field(out, "a call", sample_call(model.format))
    show_field(out, "evidence", *model.detection.evidence)
    show_field(out, "losses", *model.detection.losses or ["none"])
    if features := model.schema_losses():
        show_field(out, "schemas", f"rewritten or described, since the template leaves out: {', '.join(features)}")
    show_field(out, "stop markers", "  ".join(map(one_line, model.stop_markers)) or "none")
    if model.special_markers:
        show_field(out, "special", "  ".join(sorted(model.special_markers)))
