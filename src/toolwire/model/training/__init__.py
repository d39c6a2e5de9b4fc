"""Conversations as token ids, for those who train: which ids the model would have sampled, and how to go on from them.

    encoded     `EncodedPrompt`, which is what a caller gets
    encoder     one model's prompts, with one request's tools and options
    ends        where a turn ends in a prompt, found by the prompt's trace
    reading     a data set's messages as the gateway would have them
    turns       the text that the model would have sampled for one message
    samples     turns joined into as few samples as the template allows
    extending   what follows a turn that was really sampled

No family has code here. A turn is cut out of the template's own render, and is used only if the model's parser reads
the message back from it. Its prompt is always a real render of the messages before it.
"""
