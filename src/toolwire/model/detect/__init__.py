"""Choosing a model's format, by proof against its template and never by its name.

A template prints a past turn as the model was trained to write it. So a format is right if it parses that text back
into the turn that went in.

    splitting      rendered text cut into markers, with no knowledge of what they say
    probes         a turn through the renderer, and the text that the model would have written for it
    roundtrip      whether a format parses the probes back, and what is lost
    derivation/    a new format read from the renders, for a template that the catalog does not know
    ranking        for a template that prints no calls: the format whose markers it and the vocabulary show
    reasoning      markers of reasoning that the template names, but never prints
    own_spelling   of the spellings that a format reads alike, the one that the template writes
    detection      these in order, with the evidence
"""
