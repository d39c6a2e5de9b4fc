"""A loop that is resumed gives what Jinja gives, whatever the template does."""

import itertools

import pytest
from jinja2.ext import loopcontrols
from jinja2.runtime import LoopContext
from jinja2.sandbox import SandboxedEnvironment

from toolwire.model.template.jinja import sandbox
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.memo import MEMO, Memo

MESSAGES = [{"role": "ab"[number % 3 == 0], "n": number} for number in range(16)]
COUNT = "{% set ns = namespace(v=0) %}"


def each(body, before="", after="", over="messages"):
    return f"{before}{{% for m in {over} %}}{body}{{% endfor %}}{after}"


def turns(source, lengths=range(7, 17)):
    template = Template(source, {})
    earlier = {}
    for length in lengths:
        memo = Memo(earlier)
        reset = MEMO.set(memo)
        try:
            yield template.render({"messages": MESSAGES[:length]})
        finally:
            MEMO.reset(reset)
        earlier = memo.kept


def in_jinja(source, lengths=range(7, 17)):
    template = SandboxedEnvironment(extensions=[loopcontrols]).from_string(source)
    return [template.render(messages=[dict(message) for message in MESSAGES[:length]]) for length in lengths]


RESUMED = [
    each("{{ m.n }}{{ loop.index }}{{ loop.first }}{{ loop.last }}"),
    each("{{ loop.previtem.n if loop.previtem }}-{{ loop.nextitem.n if loop.nextitem }},"),
    each("{{ messages[loop.index0 + 1].role if not loop.last }}{{ messages[0].n }}"),
    each("{% set ns.v = ns.v + m.n %}{{ ns.v }}", COUNT, "{{ ns.v }}"),
    each("{% set ns.v = ns.v + 1 %}{{ alias.v }}", COUNT + "{% set alias = ns %}"),
    each("{% set ns.seen = ns.seen + [m] %}", "{% set ns = namespace(seen=[]) %}", "{{ ns.seen }}"),
    each("{{ f(m) }}", COUNT + "{% macro f(x) %}{% set ns.v = ns.v + x.n %}{{ ns.v }}{% endmacro %}", "{{ ns.v }}"),
    each("{% if m.role == 'a' %}{% continue %}{% endif %}{% set x = m.n %}{{ x }}", "{% set x = 'x' %}", "{{ x }}"),
    each("{{ rest[m].n }}", "{% set rest = messages[1:] %}", over="range(rest|length)"),
    each("{{ m.n }}", "{% set all %}", "{% endset %}{{ all|upper }}"),
    each("{% set i = m.n %}{% for o in messages %}{{ '!' if o.n == i * 2 }}{% endfor %},"),
]
RUN_AGAIN = [
    each("{{ messages[-1].n }}"),
    each("{{ messages[loop.index0 - 1].n }}"),
    each("{{ messages[loop.index0 + 3] is defined }}"),
    each("{{ messages|length }}"),
    each("{{ (messages|last).n }}"),
    each("{{ messages[2:]|length }}"),
    each("{{ loop.length }}"),
    each("{{ loop.revindex }}"),
    each("{{ loop|length }}"),
    each("{{ loop['length'] }}"),
    each("{{ loop.changed(m.role) }}{{ loop.cycle(1, 2, 3) }}"),
    each("{% for _ in range(loop.length) %}.{% endfor %}"),
    each("{{ size }}", "{% set size = messages|length %}"),
    each("{{ same }}", "{% set same = [1, 1.0, true][messages|length % 3] %}"),
    each("{{ d }}", "{% set d = {'a': 1, 'b': 1} if messages|length is odd else {'b': 1, 'a': 1} %}"),
    each("{{ ns.all|length }}", "{% set ns = namespace(all=messages) %}"),
    each("{{ f() }}", "{% macro f() %}{{ g() }}{% endmacro %}{% macro g() %}{{ messages|length }}{% endmacro %}"),
    each("{{ f() }}", "{% macro f() %}{{ messages[-1].n }}{% endmacro %}"),
    each("{{ h() }}", "{% macro f() %}{{ n }}{% endmacro %}{% set h = f %}{% set n = messages|length %}"),
    each("{{ f() }}", "{% with n = messages|length %}{% macro f() %}{{ n }}{% endmacro %}", "{% endwith %}"),
    each("{{ caller() }}", "{% macro f() %}", "{% endmacro %}{% call f() %}{{ messages|length }}{% endcall %}"),
    each("{{ c.next() }}{{ j() }}", "{% set c = cycler(1, 2, 3) %}{% set j = joiner() %}"),
    each("{{ numbers|first }}", "{% set numbers = range(99)|select %}"),
    each("{% set _ = seen.append(m.n) %}", "{% set seen = [] %}", "{{ seen }}"),
    each("{% set _ = m.update(n=m.n + 1) %}{{ m.n }}"),
    each(
        "{% set inner = ns.v %}{% set inner.v = inner.v + 1 %}",
        "{% set ns = namespace(v=namespace(v=0)) %}",
        "{{ ns.v.v }}",
    ),
    each(
        "{% set inner = ns.v or namespace(v=0) %}{% set inner.v = inner.v + 1 %}{% set ns.v = inner %}",
        COUNT,
        "{{ ns.v.v }}",
    ),
    each("{{ m.n }}", over="messages[::-1]"),
    each("{{ m.n }}", over="messages[messages|length % 2:]"),
    each("{{ m.n }}", over="messages[:4] + messages[-3:]"),
    each("{{ m }}", over="range(messages|length - 1, -1, -1)"),
    each("{{ m.n }}{{ loop.last }}", over="messages if m.role == 'a'"),
    each("{{ m.n }}{% if m.n == 9 %}{% break %}{% endif %}"),
    each("{{ b[loop.index0].n }}", "{% set b = messages[:1] + messages[::-1] %}"),
    each(
        "{% set a.v = a.v + 1 %}",
        COUNT + "{% set a = ns if messages|length is odd else namespace(v=0) %}",
        "{{ ns.v }}",
    ),
]


@pytest.mark.parametrize("source", RESUMED + RUN_AGAIN)
@pytest.mark.parametrize("lengths", [range(7, 17), [9, 9, 9, 14, 8, 8, 16]], ids=["growing", "to and fro"])
def test_each_turn_is_what_jinja_gives(source, lengths):
    assert list(turns(source, lengths)) == in_jinja(source, lengths)


@pytest.mark.parametrize("source", RESUMED)
def test_a_loop_that_depends_only_on_the_past_makes_few_passes(source, monkeypatch):
    passes = []
    step = LoopContext.__next__
    monkeypatch.setattr(LoopContext, "__next__", lambda loop: passes.append(loop) or step(loop))
    rendered = turns(source, [15, 16])
    next(rendered)
    at_first = len(passes)
    next(rendered)
    assert len(passes) - at_first < at_first / 2


def test_a_loop_that_tells_the_time_is_run_again(monkeypatch):
    ticks = itertools.count()

    class Clock:
        now = staticmethod(lambda: Clock)
        strftime = staticmethod(lambda _: f"{next(ticks)},")

    monkeypatch.setattr(sandbox, "datetime", Clock)
    first, second = turns(each("{{ strftime_now('%s') }}"), [8, 9])
    assert (first[:2], second[:2]) == ("0,", "8,")


def test_a_loop_that_draws_lots_is_run_again():
    first, second = turns(each("{{ range(99999)|random }},"), [8, 9])
    assert first[:20] != second[:20]


FLAGS = [
    "{% if not ns.v %}{% set ns.v = m.n > 2 %}{{ m.n }}{% endif %}",
    "{% if ns.v %}{% elif m.n > 2 %}{% set ns.v = 1 %}{% else %}{{ m.n }}{% endif %}",
    "{% if ns.v %}{% else %}{{ m.n }}{% endif %}",
    "{% if not ns.v %}{% set ns.v = 1 %}{% else %}{{ m.n }}{% endif %}",
    "{% if ns.v %}a{% elif m.n > 2 %}{{ m.n }}{% endif %}",
    "{% if m.n %}{{ m.n }}{% endif %}",
    "{% if loop.last %}{{ m.n }}{% endif %}",
    "{% if ns.v %}a{% endif %}{% set ns.v = m.n %}",
]


@pytest.mark.parametrize("body", FLAGS)
def test_a_loop_is_left_early_only_if_its_other_passes_would_do_nothing(body):
    source = each(body, COUNT, "{{ ns.v }}")
    assert list(turns(source)) == in_jinja(source)
