"""Tools' schemas, rewritten so that a renderer which walks them by hand loses nothing.

    keywords     which keywords tell a model something, and where a schema holds others
    spellings    other ways to write a schema that accept the same values
    references   `$ref`s replaced by what they point at, within a bound
    wording      a schema in few words, for a description
    probing      what a renderer shows of one schema at one place
    fitting      the walk over a tool's schema
    tools        all of that for a request, with a cache

One render tells whether a renderer prints schemas whole. Most do, and their tools pass through untouched. For the
rest, what is lost depends on where a keyword stands and on what stands beside it: `enum` may be shown only for a
string, and `description` only at the top. So there is no table of features. Each subschema is cut down to an outline,
which is rendered at the same place when it is first met. A schema that loses nothing stays as it is. Any other takes
the spelling that loses least, and the rest is said in the nearest description that is shown.

The result depends only on the tool and the renderer, so the engine's cache holds. It is for the prompt alone: the
parser and the grammar keep the client's schema.
"""
