"""A Jinja chat template as a `Renderer`.

A template is someone else's code. It says nothing about itself, and expects its input in a shape of its own.

    budget, operations, sandbox    run it within limits, and keep the trace of each string through it
    conventions, guessing          the shape of the data that it reads, and finding that shape
    thinking, probing              what it can take, once that shape is known
    renderer                       the three together
"""
