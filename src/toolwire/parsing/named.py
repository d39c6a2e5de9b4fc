"""Named values for the hot paths."""


class Named:
    """A value that is only a name, and is compared with `is`.

    A subclass and its constants stand in for an enum where they are compared on every token. On Python 3.11, looking
    up an enum's member costs several times what a module's constant does, and hashing one runs Python code.
    """

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}>"
