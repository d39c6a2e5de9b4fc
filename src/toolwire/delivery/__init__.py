"""The last step between a parser and an agent: which calls go out, and in what form. Gateway and plugins share it.

An agent runs whatever looks like a call, and most agents exit at an error. So a call that could not be read is *handed
back*: it goes out as an ordinary call that cannot be run, the agent tells the model of its error, and the run goes on.

Some clients complete broken JSON, and some read it as no arguments at all. Arguments that do not parse are therefore
not enough. A handed-back call either names no tool, or lacks a usable value for an argument that its tool requires.

    problems     the codes of what is reported from here on
    open_json    closing the beginning of a JSON object
    handback     how a call that cannot be run is spelled
    gate         `CallGate`: holds the calls that could not be spoiled later, hands back, and ends a run of repeats
"""
