"""A chat template, run as transformers runs it, but within a budget of time and memory.

Jinja's own sandbox only hides Python's internals. Here every loop, operator, filter, call and piece of output also
answers to the render's `Budget`. That needs no signal or second process, so it holds in any thread.

The same hooks keep track of where text came from, and of what a loop depends on. Whatever makes a new string goes
through `operations`, and `resuming` is told of whatever a later render may do otherwise.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from types import BuiltinMethodType
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from toolwire import json_text
from toolwire.errors import InputError, ModelError
from toolwire.model.template import traced
from toolwire.model.template.jinja import operations
from toolwire.model.template.jinja.budget import BASE_SIZE, BUDGET, Budget, Exhausted, namespace_contents, settled
from toolwire.model.template.jinja.compiler import Compiler
from toolwire.model.template.jinja.loops import Loops, Reads, break_when_idle
from toolwire.model.template.jinja.resuming import FEWEST_ITEMS, RESUMER, Passes, Resumer
from toolwire.model.template.memo import MEMO
from toolwire.model.template.renderer import EndlessRecursion, Rejected, refusal
from toolwire.model.template.traced import Traced

MAX_SOURCE = 200_000
_MAX_LAYOUT = 16
_PIECE_SIZE = 8
_SMALL_NUMBER = 2**32
_LONG_HISTORY = 200  # Messages. Over so many, an honest template may run out of time or room.
# These look at no more than the surface of their subject.
_CHEAP = frozenset({"length", "count", "default", "d", "first", "last", "items"})
# These are for web pages and debugging, and their cost is hard to bound.
_LEFT_OUT = frozenset({"urlize", "striptags", "wordwrap", "pprint", "xmlattr"})
_DICT_ATTRIBUTES = frozenset(dir(dict))
# Of Jinja's slow tests for Python's internals, only that for an underscore could apply to these.
_DATA_TYPES = frozenset({dict, list, str, Traced, Namespace, LoopContext})
_COMMON_ATTRIBUTES = frozenset(
    {"get", "items", "first", "last", "index", "index0", "startswith", "endswith", "split", "strip"}
)
_SMALL_TYPES = frozenset({str, Traced, bool, int, type(None), jinja2.Undefined})  # As far as comparing and hashing go.
_REFUSED_METHODS = frozenset({"encode", "translate", "maketrans", "to_bytes", "from_bytes", "sort", "fromkeys"})
_READING_METHODS = frozenset({"copy", "count", "get", "index", "items", "keys", "values"})  # Of lists and dicts.
_HAS_COPIES: ContextVar[bool] = ContextVar("has_copies")


class _Changes(BaseException):
    """The template is about to change a list or a dict, which may be one that it was given."""


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and prints nothing itself."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


def _through(guard: str, node: nodes.Expr) -> nodes.Expr:
    return node if isinstance(node, nodes.Const) else nodes.Filter(node, guard, [], [], None, None, lineno=node.lineno)


class _Guards(NodeTransformer):
    """Routes through the budget whatever Jinja would compile to bare Python. No template can spell these names."""

    def __init__(self, loops: Loops) -> None:
        self._loops = loops

    def visit_For(self, node: nodes.For) -> nodes.Node:
        node.reads = self._loops.reads_if_resumable(node)  # type: ignore[attr-defined]
        break_when_idle(node)
        self.generic_visit(node)
        tick = nodes.Filter(nodes.Const(True), "<tick>", [], [], None, None, lineno=node.lineno)
        if node.test is not None:
            node.test = nodes.And(tick, node.test, lineno=node.lineno)
        node.body.insert(0, nodes.ExprStmt(tick, lineno=node.lineno))
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return _through("<concat>", nodes.List(node.nodes, lineno=node.lineno))

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(node.arg, nodes.Slice):
            return _through("<made>", node)
        node.arg = _through("<measured>", node.arg)
        return node

    def visit_Pair(self, node: nodes.Pair) -> nodes.Node:
        self.generic_visit(node)
        node.key = _through("<measured>", node.key)
        return node

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        # A comparison costs no more than its smaller side, so each needs only its left side measured.
        if node.ops[0].op in ("in", "notin") or not isinstance(node.ops[0].expr, nodes.Const):
            node.expr = _through("<measured>", node.expr)
        for operand in node.ops:
            if operand is not node.ops[-1]:
                operand.expr = _through("<measured>", operand.expr)
            if operand.op in ("in", "notin"):
                operand.expr = _through("<searched>", operand.expr)
        return node


def _measured(value: Any) -> Any:
    if type(value) not in _SMALL_TYPES:
        BUDGET.get().measure(value)
    return value


def _tick(_: Context, value: bool) -> bool:
    BUDGET.get().tick()
    return value


def _timed(value: Any) -> Any:
    BUDGET.get().tick()
    return value


def _searched(value: Any) -> Any:
    return _timed(value) if isinstance(value, (str, dict)) else _measured(value)


def _printed(value: Any) -> str:
    return value if isinstance(value, str) else BUDGET.get().made(operations.printed(_measured(value)))


def _concat(pieces: Iterable[str]) -> str:
    budget = BUDGET.get()
    kept = []
    size = 0
    for piece in pieces:
        kept.append(piece)
        size += len(piece)
        if size > BASE_SIZE:
            budget.require(size)
    text: str = budget.made(traced.concat(kept))
    return text


def _guarded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    skip = int(hasattr(function, "jinja_pass_arg"))  # Jinja passes these its own state first.

    @functools.wraps(function)
    def guarded(*args: Any, **options: Any) -> Any:
        budget = BUDGET.get()
        subject, *rest = map(settled, args[skip:])
        budget.measure(subject)
        budget.price_call(name, subject, rest, options)
        if type(subject) is list:
            subject = subject.copy()  # `indent` would add to it.
        if name == "random":
            _note_unrepeatable()
        apply = functools.partial(function, args[0]) if skip else function
        return budget.made(operations.run_filter(name, apply, subject, rest, options))

    return guarded


def _tojson(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    separators = separators and tuple(separators)
    for layout in (indent or 0, *(separators or ())):
        if (layout if isinstance(layout, int) else len(layout)) > _MAX_LAYOUT:
            raise refusal("builds a huge value")
    return json_text.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


def _raise_exception(message: object) -> NoReturn:
    raise jinja2.TemplateError(str(message))


def _strftime_now(pattern: str) -> str:
    BUDGET.get().require(len(pattern) * 1024)
    _note_unrepeatable()
    return datetime.now().strftime(pattern)


def _note_unrepeatable() -> None:
    if resumer := RESUMER.get():
        resumer.note_unrepeatable()


class _Environment(SandboxedEnvironment):
    """Unlike transformers' sandbox, this lets a template change a list: it only ever sees copies."""

    intercepted_binops = frozenset({"+", "-", "*", "**", "%"})
    concat = staticmethod(_concat)
    code_generator_class = Compiler

    def __init__(self) -> None:
        extensions = [_Generation, loopcontrols]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions, finalize=_printed)
        filters = {**self.filters, **operations.FILTERS, "tojson": _tojson}
        self.filters = {
            name: function if name in _CHEAP else _guarded(name, function)
            for name, function in filters.items()
            if name not in _LEFT_OUT
        }
        self.filters |= {
            # Taking the context keeps Jinja from folding this into a constant.
            "<tick>": jinja2.pass_context(_tick),
            "<searched>": _searched,
            "<measured>": _measured,
            "<made>": lambda value: BUDGET.get().made(value),
            "<concat>": lambda values: _concat(map(_printed, values)),
        }
        tests: dict[str, Any] = self.tests
        for name, test in tests.items():
            if name in ("in", "lower", "upper", "filter", "test") or test.__module__ == "_operator":
                tests[name] = _guarded(name, test)
        for name in "odd", "even", "divisibleby":  # On a string, their `%` would format.
            tests[name] = functools.partial(self._test_number, tests[name])
        del self.globals["lipsum"]
        self.globals |= {"raise_exception": _raise_exception, "strftime_now": _strftime_now}
        self.globals["dict"] = lambda *pairs, **items: dict(*pairs, **items)

    @staticmethod
    def _test_number(test: Callable[..., bool], value: Any, *args: Any) -> bool:
        return not isinstance(value, str) and test(value, *args)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # `message.role` is the commonest thing that a template does, and Jinja gets there by way of an exception.
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if type(obj) is Namespace and attribute[0] != "_" and attribute in (contents := namespace_contents(obj)):
            return contents[attribute]
        if type(obj) in _DATA_TYPES and attribute in _COMMON_ATTRIBUTES and hasattr(obj, attribute):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if type(obj) in _DATA_TYPES:
            return not attr.startswith("_")
        return super().is_safe_attribute(obj, attr, value)

    def getitem(self, obj: Any, argument: Any) -> Any:
        # Filters that take an attribute's path come here once for each step and item. A dict's depth is bounded.
        if type(obj) is dict and type(argument) is str and argument not in _DICT_ATTRIBUTES:
            return obj[argument] if argument in obj else self.undefined(obj=obj, name=argument)
        BUDGET.get().tick()
        if type(obj) is list and (resumer := RESUMER.get()):
            resumer.note_subscript(obj, argument)
        return super().getitem(obj, argument)

    def loop_over(
        self,
        items: Any,
        name: str,
        output: list[str],
        context: Context,
        reads: Reads,
        values: Callable[[], Sequence[Any]],
    ) -> Passes:
        """What `Compiler` calls for a loop that may be resumed."""
        if type(items) in (list, range) and len(items) >= FEWEST_ITEMS and (resumer := RESUMER.get()):
            return resumer.passes(items, name, output, context, reads, values())
        return LoopContext(items, self.undefined)

    def check_output(self, pieces: list[str]) -> None:
        """What `Compiler` calls once a loop has collected many."""
        BUDGET.get().require(len(pieces) * _PIECE_SIZE)

    def unsafe_undefined(self, obj: Any, attribute: str) -> NoReturn:
        raise refusal(f"reaches for Python's internals ({attribute[:40]!r})")

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        """`value` may be a string's `format` method, in place of which Jinja gives one that is sandboxed."""
        sandboxed = super().wrap_str_format
        if sandboxed(value) is None:
            return None

        def format(pattern: str, /, *args: Any, **options: Any) -> Any:
            method: Any = sandboxed(getattr(pattern, value.__name__))
            return method(*args, **options)

        def priced(*args: Any, **options: Any) -> Any:
            BUDGET.get().price_braces(value.__self__, (args, options))
            return operations.derive_call(format, value.__self__, args, options)

        return priced

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if type(left) is int and type(right) is int and operator in "+-" and abs(left) + abs(right) < _SMALL_NUMBER:
            return left + right if operator == "+" else left - right
        budget = BUDGET.get()
        if operator == "+":
            return budget.made(operations.add(left, right))
        budget.price_operator(operator, left, right)
        return budget.made(traced.derive(self.binop_table[operator], left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **options: Any) -> Any:
        options.pop("_loop_vars", None)  # Jinja adds these for functions that take the context, and none here does.
        options.pop("_block_vars", None)
        if type(function) is BuiltinMethodType and function.__name__ == "get" and args and type(args[0]) is str:
            return function(*args, **options)  # As in `message.get("role")`, the commonest call.
        budget = BUDGET.get()
        budget.spend(8 * (len(args) + len(options)))
        if isinstance(function, Macro):
            return function(context.eval_ctx, *args, **options)
        if function is Namespace and not args:
            return Namespace(**options)
        name = getattr(function, "__name__", "")
        subject = getattr(function, "__self__", None)
        if name in _REFUSED_METHODS:
            raise refusal(f"calls {name}()")
        if isinstance(subject, list | dict | set) and name not in _READING_METHODS and not _HAS_COPIES.get():
            raise _Changes
        args = tuple(map(settled, args))
        if name == "join" and args:  # The method takes the filter's operands the other way round.
            budget.measure(args)
            budget.price_call(name, args[0], [subject], {})
        else:
            budget.price_call(name if subject is not None else "", subject, args, options)
        if isinstance(subject, str):
            return budget.made(operations.run_method(name, subject, args, options))
        result = super().call(context, function, *args, **options)
        if name == "extend":
            budget.made(subject)
        return result if name == "get" else budget.made(result)


_ENVIRONMENT = _Environment()


def _sets_attribute(block: nodes.AssignBlock) -> bool:
    return nodes.Scope([block.target]).find(nodes.NSRef) is not None


class Template:
    """`variables`, `strings` and `attributes` are the words in its source, from which probes take their guesses."""

    def __init__(self, source: str, tokens: Mapping[str, Any]) -> None:
        """`tokens` are variables of every render, such as `bos_token`."""
        if len(source) > MAX_SOURCE:
            raise refusal(f"is longer than {MAX_SOURCE:,} characters")
        self.source = source
        self._tokens = tokens
        reset = BUDGET.set(Budget(None))  # Jinja works out constant expressions as it compiles.
        try:
            tree = _ENVIRONMENT.parse(source)
            self.variables = frozenset(name.name for name in tree.find_all(nodes.Name) if name.ctx == "load")
            self.strings = frozenset(node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str))
            self.attributes = frozenset(node.attr for node in tree.find_all(nodes.Getattr))
            # Jinja lets this one statement write into any dict, with no call that we would see.
            self._changes_values = any(map(_sets_attribute, tree.find_all(nodes.AssignBlock)))
            self._loops = Loops(tree)
            self._compiled = _ENVIRONMENT.from_string(_Guards(self._loops).visit(tree).set_environment(_ENVIRONMENT))
            self._compiled.globals = _ENVIRONMENT.globals  # In place of a chain of maps, which each render would walk.
        except jinja2.TemplateSyntaxError as cause:
            raise ModelError(f"The chat template is not valid Jinja: {cause.message} (line {cause.lineno})") from None
        except (RecursionError, SyntaxError, MemoryError):
            raise refusal("is nested too deeply") from None
        except ValueError:
            raise refusal("builds a huge number") from None
        finally:
            BUDGET.reset(reset)

    def render(self, variables: Mapping[str, Any]) -> str:
        """`variables` are JSON data, and stay as they are. Few templates change anything, so only those get a copy."""
        variables = {"tools": None, "documents": None, "bos_token": "", "eos_token": "", **self._tokens, **variables}
        if not self._changes_values:
            memo = MEMO.get()
            resumer = Resumer(memo, variables, self._loops.macros, _concat) if memo else None
            with suppress(_Changes):
                return self._run(variables, resumer, has_copies=False)
            self._changes_values = True
        return self._run(traced.map_text(variables, lambda text: text), None, has_copies=True)

    def _run(self, variables: dict[str, Any], resumer: Resumer | None, *, has_copies: bool) -> str:
        history = variables.get("messages")
        length = len(history) if isinstance(history, list) else 0
        reset = BUDGET.set(Budget(variables, length))
        reset_resumer = RESUMER.set(resumer)
        reset_copies = _HAS_COPIES.set(has_copies)
        try:
            context = self._compiled.new_context(variables)
            return _concat(self._compiled.root_render_func(context))
        except Exhausted as cause:
            if length < _LONG_HISTORY:
                raise
            raise InputError(
                f"This model's chat template {cause.reason} over a history of {length:,} messages. Shorten the history."
            ) from None
        except ModelError:
            raise
        except RecursionError:
            raise EndlessRecursion(*refusal("recurses too deeply").args) from None
        except (OverflowError, MemoryError):
            raise refusal("builds a huge value") from None
        except Exception as cause:  # A template is a program, and can raise anything.
            raise Rejected(f"The chat template rejects this conversation: {str(cause)[:500]}") from None
        finally:
            _HAS_COPIES.reset(reset_copies)
            RESUMER.reset(reset_resumer)
            BUDGET.reset(reset)
