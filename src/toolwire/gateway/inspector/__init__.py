"""`serve --inspect`: recent requests in memory, and the page that shows them.

    wire             the bytes that a client was sent
    conversation     which earlier request a request goes on from
    listing          a request's row in the list
    kept_text        a body or a prompt, which gives up what the next turn repeats
    capture          all that is kept of a request
    journal          the running and the recent requests of one process, within a number of bytes
    marked           text cut into pieces of one kind, with marks between them
    divergence       where a prompt parts from the one before it
    borders          where one message's section of a prompt ends and the next begins
    prompt_view      the prompt by message
    output_view      the raw output by region
    timeline         where the time went
    views            what the page is told of one request, and the file that it downloads
    paste            reading an output that a person pasted
    workers          asking the other processes
    questions        what the page needs to know, and one process's answers
    access           who may read it
    routes           the page and its data over HTTP
    page/            plain HTML, CSS and JavaScript modules

A request pays only for keeping references to what it has made anyway. Parsing by region, finding the previous request
and comparing prompts all wait until someone looks, and run in a thread.

Each worker keeps its own requests. The one that the page reaches asks the others over Unix sockets in a private folder,
so no text is written to disk, and all of it goes with the process however that ends.
"""
