"""The whole turn: reasoning, content and calls in any order, what is only talk about a call, and where it all ends.

Prose is searched for openers. One in plain content that a marker announces is a call at once, and streams. Any other is
in doubt: it stands in reasoning, in code or in a sentence, or its wrapper is missing. Then a lookahead reads it without
emitting, judges it by what follows, and the text is read again as a call or as prose.

    plan         a format, compiled: its openers, and a lexer for each region
    quoting      whether a marker stands in Markdown code, or is quoted in a sentence
    phrases      whether a closer that is plain words closes anything
    lookahead    whether a call in doubt is real
    headers      messages whose header is empty or a mere name
    thoughts     slips in the markers of reasoning
    unannounced  calls whose opener is damaged or missing
    progress     how far the turn has come
    sections     calls that are taken for real, and the region after them
    prose        one stretch of reasoning or content
    reader       the coroutine at the bottom of the stack, which goes from region to region
"""
