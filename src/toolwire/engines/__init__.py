"""Whatever runs the model: a prompt goes in, and the model's raw text comes out.

toolwire renders the prompt and parses the text itself, so an engine's own chat route and tool parser are never used.
An `Engine` is given a `Generation`, yields text with the special tokens kept, and fills in an `Outcome` as it goes.

    errors       how an engine fails
    base         `Engine`, `Generation` and `Outcome`
    remote/      inference servers behind HTTP, one file each
    embedded/    a transformers model in this process
    options      what the operator says of an engine and its model
    loading      a `Model` from files, or from what a server says of it
    offers       which of an upstream's models the options speak of
    connect      from there to a ready engine and its model

Every engine keeps three promises:

- Its text runs out only once it has said why. A stream that just ends is an error, so nothing cut passes for whole.
- Closing the text's generator ends the generation. That is how the parser's stop rule reaches the model. No stop
  string ends it: an engine that sends one goes on from there if its reader asks for more.
- The `Outcome` is right at any moment, because most generations are closed before the engine's last word.

The generator is the only one between the socket and the client. Each further layer would cost time on every token.
"""
