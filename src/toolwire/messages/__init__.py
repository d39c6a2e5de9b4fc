"""What a request says, as typed values: messages and their parts, tools, and the choice among them.

Callers and clients spell these in many ways. They are read once, at the edge, and the rest of toolwire sees only the
types here. Nothing in this package knows a model or a format.

    images            an image's type and size, and the limits on them
    parts, message    a `Message` is a role and its parts in order. A reply is made of the same parts.
    data, reading     Chat Completions' shape, which the library and the command take too, into messages
    tools, choice     a tool's definition and `tool_choice`, in any API's shape
"""
