"""From a value as the model spells it to JSON text, while it arrives.

Nothing is evaluated. Valid JSON passes through byte for byte, and other spellings are replaced token by
token, so numbers keep their digits and a long string streams.

    schema              which types a tool's schema allows at one place
    scalars, strings    numbers and constants; the inside of a string
    dialects, literal   a literal in JSON, Python or brace syntax, which states its own types
    coercion            finished text as a value of the type that the schema gives it
    members             the keys and types of one call's arguments, noted as they go by
    arguments, retyped  a call's literal, followed along its schema; the same where quotes state no type
    raw, nesting        the text between two tags; lists and objects that are written as tags
    validation          where finished arguments break their schema
"""
