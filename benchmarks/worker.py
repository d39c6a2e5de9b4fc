"""Times one contender on request: a line of JSON in, a line of JSON out.

A request with a `job` sets the text and checks the result on it, one with a `task` runs that function of `tasks`, and
any other times the text that was set.
"""

import json
import logging
import os
import signal
import sys
from collections import deque
from itertools import starmap
from time import process_time

from benchmarks import tasks
from benchmarks.contenders import CONTENDERS, NoParser, is_right
from benchmarks.work import Job

LIMIT = 4  # Seconds of CPU for one pass over one text.
SHORTEST = 0.02  # A shorter pass is repeated, so that the clock's grain does not show.


class TooSlow(BaseException):
    """No `Exception`, since some parsers catch those."""


def _give_up(*_):
    raise TooSlow


def _stream(contender, keep):
    feed, finish = contender.start()
    results = deque(starmap(feed, contender.inputs), maxlen=None if keep else 0)
    return [*results, finish()]


def _check(contender, whole, limit):
    signal.setitimer(signal.ITIMER_VIRTUAL, limit)
    try:
        return None if is_right(contender, None if whole else _stream(contender, keep=True)) else "wrong"
    except TooSlow:
        return "slow"
    except Exception as error:
        print(f"{sys.argv[1]} raised {error!r:.200}", file=sys.stderr)
        return "wrong"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _time(contender, whole):
    """Seconds a token, or for the whole text."""
    passes = 0
    start = process_time()
    while (elapsed := process_time() - start) < SHORTEST:
        if whole:
            contender.whole()
        else:
            _stream(contender, keep=False)
        passes += 1
    return elapsed / passes / (1 if whole else len(contender.inputs))


def main():
    # Engines print while they import, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    logging.disable(logging.CRITICAL)
    signal.signal(signal.SIGVTALRM, _give_up)
    contender = None
    for line in sys.stdin:
        request = json.loads(line)
        if "task" in request:
            answer = getattr(tasks, request["task"])(*request["arguments"])
        elif "job" in request:
            try:
                contender = CONTENDERS[sys.argv[1]](Job(**request["job"]))
            except NoParser:
                answer = "none"
            else:
                answer = _check(contender, request["whole"], request.get("limit", LIMIT))
        else:
            answer = _time(contender, request["whole"])
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
