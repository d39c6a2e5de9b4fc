"""One general reader for the text of a call that the format's own reader could not take.

It has no list of slips. It looks for what a call cannot do without, a declared name and its arguments, and takes the
rest for framing if that is made of markup. The arguments may be in any family's body. It changes framing, and never a
value's characters. Its result counts only if it fits the tool's schema and no other reading is as good.

Nothing here emits anything, and nothing runs on sound text but one look at how the answer starts. An attempt that fails
goes back to where it began. `Source.rewind` counts such text, and once its budget is spent no more is attempted, so
that time stays linear.

    nearness           whether one short text is a misspelling of another
    fitting, outcome   a name and arguments, made to fit a declared tool; what the parser asks and is told
    framing            what counts as a format's markup, sound or damaged
    heads              the way through framing to a name, and from there to the arguments
    spellings, tags    a tag with one piece damaged; all the tags in a call's text
    borrowing          whose tags those are: the format's own, or another family's
    literals, quotes   arguments as one literal in any mix of syntaxes; the same with a damaged marker round a string
    remains, edges     whether the tags left in a value are data; whether its last characters are
    readings           the one way to cut the text into values
    extent, tagged     how far a call with raw values reaches, and its values as JSON
    bodies             the arguments after a head, in whichever of these bodies they are
    reader             a run of calls, and whether what stands round them lets them count
"""
