"""What is known of each request, and the log that tells of it.

    trace      one request's id, steps and results, filled in as it goes
    channel    the way back to its client, which carries the id
    summary    the facts about it that hold no one's text
    lines      a summary, or any other record, as a line of text or JSON
    writer     the thread that writes the log, so that a reader who is behind holds up no request

A trace only refers to what the request has made anyway, and nothing here runs once a token.
"""
