"""Where a raw value ends. It has no escapes, so a closer counts only if a legal continuation follows it."""

from toolwire.parsing.call import Broken, Call, unexpected
from toolwire.parsing.limits import MAX_LOOKAHEAD, MAX_NOISE
from toolwire.parsing.markers import Hit, Markers
from toolwire.parsing.output import Channel
from toolwire.parsing.plan import TaggedPlan
from toolwire.parsing.readers import EOF, LIMIT, OTHER, Expect, Skip, Steps, Until
from toolwire.parsing.values import RawValue


class ValueEnds:
    """Finds the end of each raw value of one call. `keys` are the arguments that the call has had so far."""

    __slots__ = ("_call", "_data_until", "_keys", "_plan", "_source")

    def __init__(self, call: Call, plan: TaggedPlan, keys: set[str]) -> None:
        self._call, self._plan, self._source, self._keys = call, plan, call.source, keys
        self._data_until = 0  # Looking ahead has shown that no closer is missing before this offset.

    def read(self, opener: Hit, markers: Markers, value: RawValue) -> Steps[tuple[Hit, Hit]]:
        """Writes the value to `value`, and gives the marker that ends it and the tag that follows."""
        spelled_out, passed_closer = self._call.options.spelled_out, False
        while True:
            hit, following = (yield Until(markers, value)), None
            if hit.role == EOF:
                raise unexpected(hit, "The end of a value")
            if spelled_out and spelled_out(hit.start, hit.end):
                pass
            elif hit.role == "value close":
                if hit.holes.get("key") in (None, opener.holes["key"]):
                    following, passed_closer = (yield from self._continuation()), True
            elif hit.start >= self._data_until and (yield from self._closer_is_missing(hit)):
                self._source.seek(hit.start)
                if passed_closer:
                    raise Broken("A value's closer is followed by stray text, so its end has two readings.")
                self._call.note("missing_closer")
                self._source.seek(hit.end)
                following = hit
            if following:
                return hit, following
            self._source.seek(hit.end)
            value.write(hit.text)

    def _continuation(self) -> Steps[Hit | None]:
        """The tag after a value's closer, if it is one that may stand there."""
        hit = yield Expect(self._plan.after_argument)
        if hit.role == EOF and self._source.finish == "length":
            raise unexpected(hit, "The rest of the call")
        if hit.role == "section close":
            return hit if (yield from self._nothing_follows()) else None
        if hit.role == OTHER and (yield Skip(self._plan.like_an_argument)):
            self._call.note("ambiguous_value")
        return None if hit.role in (OTHER, "open") else hit

    def _nothing_follows(self) -> Steps[bool]:
        """Whether the turn ends here, or goes on with another call."""
        hit = yield Expect(self._plan.after_argument)
        stopped = hit.role == EOF and not hit.text and self._source.finish == "stop"
        self._source.seek(hit.start)
        return stopped or hit.role in ("end", "open", "call")

    def _closer_is_missing(self, hit: Hit) -> Steps[bool]:
        """Whether a value lacks its closer before this other tag. That takes more evidence than a closer does."""
        plan, source = self._plan, self._source
        if hit.role == "argument":
            # It stands where the writer would put it, and names an argument that is still to come.
            placed = hit.text.startswith(plan.framing) and (plan.framing or not source.before(hit.start, 1).isspace())
            return bool(placed) and hit.holes["key"] in self._call.schema.keys - self._keys
        both_closers = hit.role == "close" and plan.has_section_closer
        if both_closers and (after := (yield Expect(plan.after_argument))).role != "section close":
            source.seek(after.start)
            return after.role == "call" and (yield from self._no_closer_comes(True, True))
        cleanly = yield from self._nothing_follows()
        return (yield from self._no_closer_comes(cleanly, cleanly or both_closers))

    def _no_closer_comes(self, cleanly: bool, may_stop: bool) -> Steps[bool]:
        """Whether the turn stops, or another call's values begin, before a value's closer comes."""
        source = self._source
        limit = source.offset + (MAX_LOOKAHEAD if cleanly else MAX_NOISE)
        while True:
            hit = yield Until(self._plan.past_value, Channel(), limit)
            if hit.role == "call":
                if (after := (yield Expect(self._plan.after_argument))).role == "argument":
                    return True
                source.seek(after.start)
            elif hit.role == LIMIT:
                return cleanly
            elif hit.role == EOF and source.finish == "stop":
                return may_stop
            elif hit.role != "close" or not cleanly:
                self._data_until = hit.start - len(self._plan.framing)
                return False
