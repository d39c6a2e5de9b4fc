"""To and from the `response_template` with which transformers describes a checkpoint's output."""

from toolwire.format.response_template.exporting import export_response_template
from toolwire.format.response_template.importing import import_response_template

__all__ = ["export_response_template", "import_response_template"]
