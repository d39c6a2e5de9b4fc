"""Plays the model for one request, inside the server."""

import numpy

from tests.support.servers.mailbox import BREAK, Generation, Mailbox, Script

UNSCRIPTED = Script("OK")


def allowed_by(bitmask):
    """One flag for each token, from a row of a grammar engine's mask."""
    return numpy.unpackbits(numpy.ascontiguousarray(bitmask).view(numpy.uint8), bitorder="little").astype(bool)


class Actor:
    """Writes its script, and leaves out what the mask refuses. So one script shows whether a grammar was in force."""

    def __init__(self, tokenizer, prompt_ids, params):
        self._tokenizer = tokenizer
        self._mailbox = Mailbox()
        self._name = self._mailbox.new_name()
        vocabulary = range(len(tokenizer))  # SGLang fills an image's place with ids beyond it.
        prompt = tokenizer.decode([id for id in prompt_ids if id in vocabulary])
        self._generation = Generation(prompt, list(prompt_ids), params)
        self.script = self._mailbox.take(self._generation.prompt) or UNSCRIPTED
        self._left = self._encode(self.script.text)
        self._mailbox.record(self._name, self._generation)

    def begin_step(self):
        self._generation.steps += 1

    def drafts(self):
        """What a perfect draft model would propose for the next step."""
        return self._left[: self.script.step - 1]

    def sample(self, allowed=None):
        while self._left:
            wanted = self._left.pop(0)
            if allowed is None or allowed[wanted]:
                return wanted
            if (shorter := self._split(wanted, allowed)) is not None:
                return shorter
            self._generation.refused += self._tokenizer.decode([wanted])
        return self._way_out(allowed)

    def end(self, ids, finish):
        self._generation.ids = list(ids)
        self._generation.text = self._tokenizer.decode(list(ids))
        self._generation.finish = finish
        self._mailbox.record(self._name, self._generation)

    def _split(self, token, allowed):
        """An allowed token that begins this one. The rest goes back to the script."""
        if token in self._tokenizer.added_tokens_decoder:
            return None
        text = self._tokenizer.decode([token])
        for length in range(len(text) - 1, 0, -1):
            head, *rest = self._encode(text[:length])
            if allowed[head]:
                self._left[:0] = [*rest, *self._encode(text[length:])]
                return head
        return None

    def _way_out(self, allowed):
        """The end of the turn, or else a token that leads there: one that closes something, or is at least no space."""
        end = self._tokenizer.eos_token_id
        if allowed is None or allowed[end]:
            return end
        candidates = numpy.flatnonzero(allowed).tolist()
        texts = self._tokenizer.batch_decode([[id] for id in candidates])
        ranks = [(text not in ('"', "}", "]", ")"), not text.strip()) for text in texts]
        return min(zip(ranks, candidates, strict=True))[1]

    def _encode(self, text):
        return [id for part in text.split(BREAK) for id in self._tokenizer.encode(part, add_special_tokens=False)]
