"""A caller's mistakes. Model output never raises."""


class ToolwireError(Exception):
    """The base of every error that toolwire raises. The message names the cause and the fix."""


class FormatError(ToolwireError):
    """A format's name is unknown, or its description is wrong."""


class ModelError(ToolwireError):
    """A model's files are missing or unusable, or its chat template was refused."""


class InputError(ToolwireError):
    """Messages, tools or options cannot be used as given."""
