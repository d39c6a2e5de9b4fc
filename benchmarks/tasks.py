"""What is paid once a request, a model or a process, through toolwire's public names. Each gives CPU seconds."""

import resource
import subprocess
import sys
from contextlib import suppress
from itertools import count
from time import process_time

import toolwire
from benchmarks.work import agent_tools

SYNTAXES = ("lark", "xgrammar", "gbnf")
STARTS = {"import": "import toolwire", "parser": "from toolwire import Parser", "command": "toolwire parse"}

_tags = count()


def timed(action, clock=process_time):
    start = clock()
    action()
    return clock() - start


def build_grammar(format, syntax):
    """For 50 tools that the cache has not seen."""
    tools = agent_tools(next(_tags))
    return timed(lambda: toolwire.build_grammar(format, tools, syntax=syntax))


def load_template(path):
    """Until its format is chosen, or is found to be none."""
    load = toolwire.Model.load  # This imports the code, which is not a template's cost.
    start = process_time()
    with suppress(toolwire.ModelError):
        load(path).parser()
    return process_time() - start


def start(kind):
    """One of STARTS in a new process. The command's time includes Python's own start."""
    if kind == "command":
        return timed(lambda: _python("-m", "toolwire", "parse", "--format", "hermes"), _children_time)
    return float(_python("-c", f"from time import process_time as now; t = now(); {STARTS[kind]}; print(now() - t)"))


def _children_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, input="Hello", capture_output=True, text=True, check=True).stdout
