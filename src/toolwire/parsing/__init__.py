"""The parser: a model's text in, piece by piece, and events out. One parser reads every format.

How it works
------------
The grammar of a turn is written as recursive descent, but in coroutines, since text arrives a token at a time. Where
a plain parser would read, a coroutine yields a *scanner*: a small object that takes one thing from the text, such as
"the marker that stands here" or "all text up to a marker". `Parser` runs that scanner on each new piece until it has a
result, and only then resumes the coroutines with it. So the depth of the stack costs nothing on most tokens.

A scanner knows markers through a *lexer*, which holds those that count in one state, each under its *role*. Lexers are
compiled from the format when first needed, and all parsers share them. What a lexer finds is a `MarkerMatch`.

This is the stack in the middle of a tagged call's value:

    Parser.feed                   parser                   runs the waiting scanner, and resumes the stack
      TurnReader.read             turn/reader              goes from region to region
        ProseReader.read          turn/prose               reasoning or content; whether an opener is only talk
          ._calls, read_section   calls/section            tries each syntax that starts with this opener
            Section.read          calls/section            the wrapper, and what stands between its calls
              CallReader.read     calls/reader             one call: head, body, closer and verdict
                TagsReader.read   calls/bodies/tags        the reader that the table gives for this kind of body
                  ValueEnds.read  calls/bodies/value_ends  whether a closer surely ends the value
                    Until         scan/scanners            the scanner: it writes to a `RawValue`, from values/raw

That stack reads sound text. When a call breaks, or a raw value holds tags, its text goes to `recovery`, which reads it
again as a whole. Sound text pays only for a note of each argument's key and type, and a look at its answer's start.

The states
----------
The place in the grammar is the stack itself. What one coroutine tells another is a named value:

    Region      HEADER -> REASONING | CONTENT -> HEADER ... -> DONE     where the turn is         turn/progress
    Judgement   REAL, TEXT, UNDECIDED                                   what a lookahead found    turn/lookahead
    Verdict     ABSENT, COMPLETE, TRUNCATED, MALFORMED                  how a call ended          calls/reader
    Expecting   VALUE, ITEM, KEY, COLON, SEPARATOR                      where a literal is        values/literal
    MarkerRole  CALL_OPEN, ARGUMENT_CLOSE, END, ...; OTHER, LIMIT, EOF  what was found            scan/roles

The invariants, and what each costs
-----------------------------------
1. Any split of the same text gives the same turn. A scanner gives a result only when no further text could change it,
   and the coroutines see only results and offsets, never pieces. Each limit is an offset too, so it falls at the same
   character however much text is at hand. The cost is that what may be the beginning of a marker waits.

2. Nothing emitted is taken back. Text is held until it is decided. A call that may be only talk, or that lacks its
   wrapper, is first read as a dry run that emits nothing, and then read again. The cost is that such a call does not
   stream, and that the whole text is kept, so that a coroutine can seek back in it.

3. A cut call never looks whole. The last brace of its arguments is sent by `Emitter.complete_call` and nowhere
   else, so they parse as JSON only if the call is complete. A closer that is missing at the very end is forgiven only
   after a natural stop.

4. Time and memory are linear. Whatever is read twice, or held, is bounded by a constant in `limits`. Failed lookaheads,
   which could overlap, share one budget that grows with the text. Recovery has another.

5. The fast path changes nothing. While one scanner takes plain text, it offers a `Route`: a test for the pieces that
   cannot hold a marker or an escape, and the channel that they go to. `Parser.feed` emits those without the scanner,
   at a fifth of the cost. The price is a second statement of what plain text is, which must agree with the scanner's.

The files
---------
    events, problems, limits   what comes out, the codes of repairs and losses, and the bounds
    named                      the base of the named values that are compared on every token
    scan/                      text to markers: the source, lexers, scanners, channels and the fast path
    values/                    literals and raw text to JSON text, typed by the tool's schema
    outlet, emitter, options   when a call is sent, where decisions go, and what the caller asked for
    recovery/                  the general reader of damaged calls
    calls/                     sections, calls, and a reader for each kind of body
    turn/                      regions, talk about a call, and the end of the turn
    parser                     `Parser` and `parse`
    explain, embedded, tokens  the parser with spans, inside an engine, and on token ids
    restoring                  the parser that takes a prompt's zero-width spaces out of the output

Each line imports only from those above it, and from the standard library.
"""
