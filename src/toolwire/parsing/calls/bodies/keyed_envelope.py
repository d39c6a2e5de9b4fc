"""The envelope whose first key is the tool's name: `{"f": {"key": 1}}`."""

from toolwire.parsing.calls.bodies.envelope import EnvelopeReader, Members
from toolwire.parsing.calls.call import OpenCall
from toolwire.parsing.scan.scanners import Steps


class KeyedEnvelopeReader(EnvelopeReader):
    def _read_member(self, call: OpenCall, members: Members, key: str) -> Steps[None]:
        if call.start:
            return self._skip_member(call, members, key)
        call.begin(key)
        return self._read_arguments(call, members)
