"""The model families, as data. Where two formats parse a template back equally well, the earlier one is chosen."""

from toolwire.format.catalog import envelope, literal, tagged
from toolwire.format.catalog.aliases import ALIASES, LEFT_OUT

__all__ = ["ALIASES", "FORMATS", "LEFT_OUT"]

FORMATS = {format.name: format for format in (*envelope.FORMATS, *literal.FORMATS, *tagged.FORMATS)}
