"""Whether a value may end at a tag, going by its own last characters. They must not be what is left of a closer."""

import re

from toolwire.format.pieces import element_stems
from toolwire.parsing.recovery.remains import CallText
from toolwire.parsing.recovery.tags import OPENER_OF, Tag, TagFinder
from toolwire.parsing.scan import roles

_REACH = 96  # Characters at a value's end in which a closer's remains may stand.
_LAST_TAG = re.compile(r"<(?![\s=]\s*[\w(])(?P<inside>[^<>\n]*)(?P<end>>?)(?P<after>[^<>\n]*)\Z")
_INDENT = re.compile(r"\n[ \t]+\Z")


class ValueEdges:
    def __init__(self, call: CallText, finder: TagFinder) -> None:
        self._call = call
        self._text = call.text
        self._framing = finder.framing
        self._layout = finder.body.value_layout
        self._closer_is_xml = bool(element_stems(finder.body.argument.close)) and finder.opener_is_one_tag

    def may_end(self, start: int, last: Tag | None, tag: Tag, following: Tag | None) -> bool:
        """The value starts at `start`. `last` and `following` are the tags that touch this one, if any do."""
        if last and last.role is roles.LEFTOVER and not self._call.is_opened(last, start):
            return False
        is_twinned = following is not None and following.role is roles.ARGUMENT_CLOSE and not following.damaged
        if tag.role is roles.ARGUMENT_CLOSE and not tag.damaged:
            return not (following and is_twinned and self._is_files_own(tag, following, start))
        if not self._text[start : tag.start].strip():
            return False  # An empty value with no sound closer is no value at all.
        if tag.role in (roles.ARGUMENT_CLOSE, roles.LEFTOVER):
            if self._call.is_opened(tag, start) or (is_twinned and tag.role is roles.ARGUMENT_CLOSE):
                return False
        elif last and last.role in OPENER_OF and not (last.damaged and self._call.is_opened(last, start)):
            return False  # That may be the closer which is taken for missing.
        return not self._ends_in_markup(start, tag.start)

    def _ends_in_markup(self, start: int, end: int) -> bool:
        """Any tag at the end may be a wrong closer, unless it closes an element of the value."""
        ending = self._text[max(start, end - _REACH) : end].rstrip()
        tag = _LAST_TAG.search(ending)
        if tag is None:
            word = ending.rpartition("\n")[2].rpartition(" ")[2]
            is_other_tag = word.endswith(("]", "}", ")")) and self._framing.holds_own_word(word[word.rfind("/") :])
            return word.endswith(">") or ("/" in word and is_other_tag)
        if tag["end"] and tag["after"]:
            return self._framing.holds_own_word(tag["after"]) or "|" in tag["inside"]
        inside = tag["inside"]
        if not tag["end"] or len(inside) < 2:
            return True
        if inside.startswith("/"):
            return self._text.find("<" + inside[1:], start, end) < 0
        return not inside.endswith("/") or self._framing.holds_own_word(inside)

    def _is_files_own(self, first: Tag, second: Tag, start: int) -> bool:
        """Of two closers in a row, the first is data if it is not laid out as the call's own tags are."""
        text = self._text
        layout = self._layout
        if layout.after and text.startswith(layout.before, start):
            return text.endswith(layout.after, 0, second.start) and not text.endswith(layout.after, 0, first.start)
        before = text[max(start, first.start - _REACH) : first.start]
        return self._closer_is_xml and bool(_INDENT.search(before) or before.endswith(">\n"))
