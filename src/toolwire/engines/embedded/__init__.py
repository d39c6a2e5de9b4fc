"""A transformers model in our own process. It needs the extra `local`, so it is imported only when it is asked for.

    network    the weights, and one forward pass
    sampler    choosing the next token
    engine     the steps of a generation, and the thread that takes them

One thread runs the model, a step at a time and only when asked. So requests take turns by the token, and a reader that
stops has stopped the model.
"""
