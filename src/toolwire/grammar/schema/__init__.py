"""A JSON Schema, cut down to the plain subset that every backend and our own rules enforce alike.

`$ref`, `allOf` and the keywords beside a union are merged away, so that what is left has one meaning in any backend.
A keyword that does not survive is reported. Nothing here knows a format.

    regex         `pattern` and `format`, as trees
    shapes        the subset itself, and the orders in which an object's keys may come
    definitions   what a `$ref` stands for, in one schema and in all the schemas of a grammar
    checks        whether recursion ends, and whether a `oneOf` is just an `anyOf`
    export        shapes as JSON Schema again, for a backend's own compiler
    keywords      reading keywords from the user's schema, and reporting those that go unenforced
    scalars       the bounds on strings and numbers
    simplify      the walk that merges subschemas into shapes
"""
