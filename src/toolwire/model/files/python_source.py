"""A Python file of a model's repository, read as data. It is parsed and never run."""

import ast
import warnings

from toolwire.errors import ModelError

_MAX_BRACES = 2000  # Python parses an f-string in a time that grows with the square of its holes.


class UnreadablePython(ModelError):
    """Its text completes the sentence "The file ..."."""


def syntax_tree(source: str) -> ast.Module:
    if source.count("{") > _MAX_BRACES:
        raise UnreadablePython(f"has more than {_MAX_BRACES:,} braces")
    try:
        with warnings.catch_warnings(action="ignore"):  # About its escapes, which are its author's concern.
            return ast.parse(source)
    except SyntaxError as error:
        place = f" (line {error.lineno})" if error.lineno else ""
        raise UnreadablePython(f"is not valid Python{place}") from None
    except ValueError:
        raise UnreadablePython("is not valid Python") from None
    except (RecursionError, MemoryError):  # The parser reports its own full stack as the latter.
        raise UnreadablePython("is nested too deeply to read") from None


def literal_text(node: ast.expr | None) -> str:
    """Of a string, or of `"|".join` on a list of strings. Empty for anything else."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Call(ast.Attribute(ast.Constant(str(separator)), "join"), [ast.List(items) | ast.Tuple(items)], []):
            parts = [literal_text(item) for item in items]
            # A longer separator could make a text that is far larger than its source.
            return separator.join(parts) if all(parts) and len(separator) <= 1 else ""
    return ""
