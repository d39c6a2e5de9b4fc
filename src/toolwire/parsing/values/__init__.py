"""From a value as the model spells it to JSON text, while it arrives.

No value is built or evaluated. Valid JSON passes through byte for byte, and other spellings are replaced token by
token, so numbers keep their digits and a long string streams.

    schema              which types a tool's schema allows at one place
    scalars, strings    numbers and constants; the inside of a string
    dialects, literal   a literal in JSON, Python or brace syntax, which states its own types
    coercion            finished text as a value of the type that the schema gives it
    retyped, raw        its two uses: a literal whose quotes state no type, and the text between two tags
"""
