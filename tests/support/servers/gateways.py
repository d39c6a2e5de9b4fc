"""`toolwire serve` in front of a running server."""

from contextlib import ExitStack, contextmanager
from functools import cache

from tests.support.processes import toolwire_serve
from tests.support.sdks import Sdks
from tests.support.templates import trl_template


@contextmanager
def gateways_before(server):
    """Gives a function from flags to the SDKs for a gateway with those flags, which starts each gateway once.

    The server never sees a template. So with `template`, the name of one of trl's, one server plays several families.
    """
    with ExitStack() as stack:

        @cache
        def gateway(*flags, template=None):
            if template:
                flags += ("--chat-template", trl_template(template))
            return Sdks(stack.enter_context(toolwire_serve(server.model, "--upstream", server.url, *flags)))

        yield gateway
