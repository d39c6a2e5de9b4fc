"""A Jinja chat template as a `Renderer`.

A template is someone else's code. It says nothing about itself, and expects its input in a shape of its own.

    budget, operations             its limits, and keeping the trace of each string through it
    loops, resuming, compiler      taking up its loops where the conversation's last turn left them
    sandbox                        running it with all of those
    tool_passing, conventions      the shape of the data that it reads
    names, guessing                finding that shape
    thinking, probing              what it can take, once that shape is known
    image_probing                  the same for images
    opening                        a conversation that does not open with a user's question
    last_question                  tools that it prints only until the question is answered
    renderer                       all of these together
"""
