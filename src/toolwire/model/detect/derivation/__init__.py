"""Deriving a format from a chat template.

Calls whose every name and value is a sentinel are rendered. Whatever stands round the sentinels is markup.

    samples    the probes, and their renders
    turns      the frame: reasoning, content, message headers and the end of the turn
    bodies     each call's body, and its kind
    syntax     the text between the bodies, divided into the markers of the section and of the call
    derive     each candidate that these give, proved on probes that it was not derived from
"""
