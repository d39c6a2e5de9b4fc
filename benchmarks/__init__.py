"""The benchmarks of docs/benchmarks.md. Run them with `python -m benchmarks`.

    work                      what is parsed, rendered and asked
    contenders, tasks         what is timed: each parser, and toolwire's work for a request or a model
    worker, servers           the processes in which that happens
    parsers, costs, gateway   the measurements beside the peers, which `report` turns into the page
    beside                    the same measurements beside another revision of toolwire
    models/                   real models alone and behind the gateway, with a command and a page of their own
    pages                     writes figures into the manual

All that `beside` runs in the other revision knows only toolwire's public names, command and routes.
"""
