"""A template is a stranger's program."""

import gc
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

import toolwire
from tests.support.models import CHATML, TOOLS, says
from toolwire.model.model import Model
from toolwire.model.prompt.prompt import segments_of
from toolwire.model.template.jinja import budget
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.traced import Field, Origin, runs_of, trace


def repeat(start, step, use="", times=200):
    loop = f"{{% for _ in range({times}) %}}{{% set n.v = {step} %}}{{% endfor %}}"
    return f"{{% set n = namespace(v={start}, w={start}) %}}{loop}{use}"


BIG = "{% set big = 'x' * 500000 %}"
TWINS = "{% for _ in range(80) %}{% set n.w = [n.w, n.w] %}{% endfor %}"
ENDLESS = [
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "{% set r = range(99999)|list %}{% for a in r %}{% for b in r if false %}{% endfor %}{% endfor %}",
    "{% set l = [1] %}{% for a in l %}{% set _ = l.append(1) %}{% endfor %}",
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
    "{% set r = range(30000)|list %}{{ r|reject('in', r|reverse|list)|list }}",
    "{% set r = range(60000)|list %}" + "{% if -1 in r %}{% endif %}" * 200,
    "{{ ('x' * 99999)|map(attribute='0.' * 99999 ~ '0')|list }}",
    "{% block a %}{% for _ in range(99999) %}{{ self.b() }}{% endfor %}{% endblock %}"
    "{% block b %}{% for _ in range(99999) %}{% endfor %}{% endblock %}",
]
HUGE = [
    "{{ 'x' * 10**10 }}",
    "{{ 10**10 * ['x'] }}",
    "{{ 9 ** (9 ** 9) }}",
    "{{ range(10**9)|list }}",
    repeat("'x'", "n.v ~ n.v"),
    repeat("'x'", "n.v + n.v"),
    repeat("[1]", "n.v + n.v"),
    repeat("7", "n.v * n.v"),
    repeat("'x'", "[n.v, n.v]|join"),
    repeat("'x'", "'%s%s' % (n.v, n.v)"),
    repeat("'x'", "'{0}{0}'.format(n.v)"),
    repeat("'\"'", "n.v|tojson"),
    repeat("'&'", "n.v|replace('&', '&&')"),
    repeat("1", "[n.v, n.v]", "{{ n.v }}"),
    repeat("1", "[n.v, n.v]", "{{ n }}"),
    repeat("1", "[n.v, n.v]", "{{ n.v|tojson }}"),
    repeat("1", "[n.v, n.v]", "{{ n.v ~ '' }}"),
    repeat("1", "[n.v, n.v]", "{{ raise_exception(n.v) }}"),
    repeat("1", "[n.v, n.v]", TWINS + "{{ n.v == n.w }}", times=80),
    repeat("1", "[n.v, n.v]", TWINS + "{{ n.v is eq(n.w) }}", times=80),
    repeat("1", "[n.v, n.v]", TWINS + "{{ [n.v].count(n.w) }}", times=80),
    repeat("1", "(n.v, n.v)", "{{ {n.v: 1}|length }}", times=80),
    repeat("1", "(n.v, n.v)", "{{ {}[n.v] }}", times=80),
    repeat("1", "(n.v, n.v)", "{{ n.v in {} }}", times=80),
    repeat("1", "(n.v, n.v)", "{{ dict([(n.v, 1)]) }}", times=80),
    "{% set l = [1] %}{% for _ in range(99) %}{% set _ = l.extend(l) %}{% endfor %}",
    "{% set n = namespace(v='x') %}{% for _ in range(99) %}{% set n.v %}{{ n.v }}{{ n.v }}{% endset %}{% endfor %}",
    BIG + "{% for _ in range(99999) %}{{ big }}{% endfor %}",
    BIG + repeat("[]", "[n.v, big ~ _]", times=99999),
    BIG + repeat("[]", "[n.v, big[1:]]", times=99999),
    BIG + "{{ big|replace('x', big) }}",
    BIG + "{{ big|replace(new=big, count=999999, old='x') }}",
    BIG + "{{ big.replace('', big) }}",
    BIG + "{{ big|join(big) }}",
    BIG + "{{ big.join(big) }}",
    BIG + "{{ big.translate({120: big}) }}",
    BIG + "{{ ('{0}' * 9999).format(big) }}",
    BIG + "{{ range(9999)|map('string')|map('center', 99999)|list }}",
    BIG + "{{ big.strip('y' * 500000 + 'x') }}",
    "{{ 'x'|center(10**10) }}",
    "{{ 'x'.ljust(10**10) }}",
    "{{ 'x'.zfill(10**10) }}",
    "{{ ('\t' * 9999).expandtabs(99999) }}",
    "{{ ('x\n' * 9999)|indent(99999) }}",
    "{{ [1]|batch(10**10, 0)|list }}",
    "{{ [1]|slice(10**10)|list }}",
    "{{ 5|round(-10**9) }}",
    "{{ [[1]]|tojson(indent=10**10) }}",
    "{{ '%9999999999s' % 'x' }}",
    "{{ '%.999999999f'|format(1) }}",
    "{{ '%*s' % (10**9, 'x') }}",
    "{{ '%(a)999999999s' % {'a': 1} }}",
    "{{ '{:>9999999999}'.format('x') }}",
    "{{ '{:{}}'.format('x', 10**9) }}",
    "{{ '{a:999999999}'.format_map({'a': 1}) }}",
    "{{ ('{:999999999}'|attr('format'))(1) }}",
    "{{ (1).to_bytes(10**10, 'big') }}",
    "{{ strftime_now('%999Y' * 99999) }}",
    "{{ range(0, 99999 * 2305843009213693951, 2305843009213693951)|unique|list }}",
    repeat("1", "(n.v, n.v)", "{{ {}.keys() - [n.v] }}", times=80),
    BIG + repeat("[big ~ 'a']", "n.v + n.v", "{{ big ~ 'b' in n.v }}", times=16),
    "{{ lipsum(10**9) }}",
    "{% for a in range(99999) %}{% for b in range(99999) %}" + "{{ a }}" * 500 + "{% endfor %}{% endfor %}",
    "{{ ('f' * 500000)|int(base=16) }}",
]
INTERNALS = [
    "{{ ''.__class__.__mro__ }}",
    "{{ ''.__class__ }}",
    "{{ messages['__class__'] }}",
    "{{ messages[0].__class__ }}",
    "{{ namespace()._Namespace__attrs }}",
    "{% for m in messages %}{{ loop._undefined }}{% endfor %}",
    "{{ messages|attr('__class__') }}",
    "{{ messages|map(attribute='__class__')|list }}",
    "{{ raise_exception.__globals__ }}",
    "{{ cycler.__init__.__globals__.os }}",
    "{{ '{0.__class__}'.format(messages) }}",
    "{{ (messages|map('string')).gi_frame }}",
    "{{ self._TemplateReference__context }}",
    "{% include 'other.jinja' %}",
]
DEEP = [
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
    "{% set l = [] %}{% set _ = l.append(l) %}{{ l }}",
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    "{% if true %}" * 500 + "{% endif %}" * 500,
]


@pytest.mark.parametrize("hostile", ENDLESS + HUGE + INTERNALS + DEEP, ids=lambda source: source[-60:])
def test_a_hostile_template_is_refused_in_any_thread_with_little_memory(hostile, monkeypatch):
    monkeypatch.setattr(budget, "BASE_SECONDS", 0.2 if hostile in ENDLESS else 60)
    tracemalloc.start()
    try:
        with ThreadPoolExecutor() as pool, pytest.raises(toolwire.ModelError, match="was refused"):
            pool.submit(toolwire.Model.from_template, CHATML + hostile, name="hostile").result(timeout=120)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 150e6


def test_a_template_that_waits_for_a_real_request_is_refused_then():
    model = Model.from_template(CHATML + "{{ 'x' * 10**10 if 'now' in messages[0].content }}", name="patient")
    with pytest.raises(toolwire.ModelError, match="huge value"):
        model.render([says("user", "now")])
    assert "later" in model.render([says("user", "later")])


def test_a_template_cannot_multiply_the_trace_of_its_input_unpriced():
    growing = repeat("text + '.'", "n.v + n.v", "{{ n.v }}", times=18)
    with pytest.raises(toolwire.ModelError, match="huge value"):
        Template(growing, {}).render({"text": trace("a", Origin(Field.CONTENT))})


def test_adding_nothing_to_input_adds_nothing_to_its_trace():
    rendered = Template(repeat("text", "'' + n.v + ''", "{{ n.v }}"), {}).render(
        {"text": trace("a", Origin(Field.CONTENT))}
    )
    assert len(runs_of(rendered)) == 1


def test_a_message_may_be_a_formats_pattern():
    model = Model.from_template(CHATML.replace("message.content", "message.content.format(day='Monday')"), name="m")
    assert "It is Monday." in model.render([says("system", "It is {day}."), says("user", "Hi")])


def test_the_budget_grows_with_the_conversation():
    text = "word " * 2_000_000
    assert text in Model.from_template(CHATML, name="chatml").render([says("user", text)])


def test_a_template_cannot_change_the_callers_data():
    meddling = "{% if tools %}{% set _ = tools[0].clear() %}{% endif %}{% set _ = messages[0].clear() %}"
    listing = "{{ tools|tojson }}{% if extra %}{% set _ = extra.append(1) %}{% endif %}"
    messages, options = [says("user", "Hi")], {"extra": [0]}
    Model.from_template(listing + CHATML + meddling, name="meddler").render(messages, TOOLS, options=options)
    assert (messages, options, TOOLS[0]["type"]) == ([says("user", "Hi")], {"extra": [0]}, "function")


@pytest.mark.parametrize(
    "source",
    [
        "{{ '%-5s|%05.1f|%%' % ('a', 2) }}{{ '{:>4}{b}'.format(1, b=2) }}{{ '%s'|format(3) }}",
        "{{ 'a' ~ 1 ~ none ~ [1] ~ missing }}{{ '-' * 3 }}{{ 2 ** 10 }}{{ 7 % 4 }}{{ 1 < 2 < 3 }}",
        "{{ [3, 1]|sort|map('string')|join(', ') }}{{ 'a\nb'|indent(2) }}{{ 'a'|center(5) }}{{ 1.26|round(1) }}",
        "{% for x in [1, 2, 3] if x is odd %}{{ loop.index }}/{{ loop.length }}{% else %}none{% endfor %}",
        "{% for x in [[1], 2] recursive %}{{ loop(x) if x is iterable else x }}{% endfor %}",
        "{{ dict(a=1)|items|list }}{{ 'abc'[::-1] }}{{ ', '.join(['a', 'b']|map('upper')) }}{{ 'a'|safe + '<' }}",
    ],
)
def test_honest_expressions_mean_what_they_mean_in_jinja(source):
    assert Template(source, {}).render({}) == ImmutableSandboxedEnvironment().from_string(source).render()


ON_INPUT = [
    "a + b",
    "'<t>' ~ a ~ 1 ~ b",
    "a.strip() + b.lstrip('<') + a.rstrip()",
    "a.split('b')|join('<t>')",
    "a.split()|join('<t>') + b.rsplit('&', 1)[0] + a.splitlines()[-1]",
    "'<t>'.join([a, b]) + a.join(['<t>', '<t>'])",
    "('<t>' + a + '<t>')[1:-1] + a[2] + b[-3:]",
    "a.partition('b')[2] + b.rpartition('x')[2] + a.removeprefix(' ') + b.removesuffix('>')",
    "a|replace('b', '<t>') + '<t>X'|replace('X', b) + b.replace('&', '<t>', 1)",
    "'<t>%s<t>%s %d' % (a, b, 3) + '<t>%(k)s' % {'k': a} + '<t>%s'|format(b)",
    "'<t>{}<t>{k}'.format(a, k=b) + '<t>{}'.format([b])",
    "('<t>' + b)|safe + a + '<t>'",
    "'<t>{m[k]}<t>{m[k]!r}<t>{0:<20}<t>'.format(a, m={'k': b}) + '<t>{k}'.format_map({'k': a})",
    "('<t>' + a + '<t>')|indent(2) + ('<t>' + b).ljust(30) + ('<t>' + a)|center(40) + ('<t>' + b) * 2",
    "('<t>' + b + '{n}').format(n=1) + ('<t>\\t' + a).expandtabs() + ('<t>' + b)|format",
    "['<t>', a]|string + {'k': '<t>', 'v': b}|string",
    "a + '<t>'|safe",
    "([a, '<t>']|last) + ({'k': '<t>'}.get('k', a)) + (missing|default('<t>' + a))",
    "('<t>' + a)|trim + ('<t>' + b)|string",
    "[{'k': a}, {'k': '<t>'}]|join('<t>', attribute='k')",
]


@pytest.mark.parametrize("expression", ON_INPUT)
def test_input_and_the_templates_own_text_stay_apart_and_mean_what_they_mean_in_jinja(expression):
    source = "{{ " + expression + " }}"
    values = {"a": " ab 'c'\nb d ", "b": "<T>&e&<T>"}
    origin = Origin(Field.CONTENT, 0)
    rendered = Template(source, {}).render({name: trace(text, origin) for name, text in values.items()})
    assert rendered == ImmutableSandboxedEnvironment().from_string(source).render(values)
    given, own = ("".join(s.text for s in segments_of(rendered) if s.trusted is side) for side in (False, True))
    assert given
    assert "T" not in own
    assert "<t>" not in given


SUBJECTS = ["text", "[text]", "{'k': text}", "{text: 1}", "namespace(k=text)", "'a\\n' + text", "text|safe"]


@pytest.mark.parametrize("name", sorted(ImmutableSandboxedEnvironment().filters))
def test_no_filter_passes_input_off_as_the_templates_own_text(name):
    for subject, arguments in product(SUBJECTS, ["", "(2)", "(text)", "('a', text)", "('a', [text])"]):
        text = trace("Ωω\nΩω Ωω", Origin(Field.CONTENT))
        try:
            rendered = Template(f"{{{{ ({subject})|{name}{arguments} }}}}", {}).render({"text": text})
        except toolwire.ToolwireError:
            continue  # The filter does not take these.
        own = "".join(segment.text for segment in segments_of(rendered) if segment.trusted)
        assert "ω" not in own.lower(), (subject, arguments)


def test_the_generation_tag_prints_its_body():
    assert Template("a{% generation %}b{% endgeneration %}", {}).render({}) == "ab"


def test_a_syntax_error_names_its_line():
    with pytest.raises(toolwire.ModelError, match=r"not valid Jinja.*line 2"):
        Template("\n{% if %}", {})


def test_a_template_cannot_reach_the_trace_of_its_input():
    with pytest.raises(toolwire.ModelError, match="internals"):
        Template("{{ text._runs }}", {}).render({"text": trace("a", Origin(Field.CONTENT))})


def test_one_long_pause_for_the_collector_is_not_held_against_a_template(monkeypatch):
    def pause():
        gc.collect()
        end = time.thread_time() + 0.1
        while time.thread_time() < end:
            pass
        return "."

    def render(pauses):
        return Template("{% for _ in range(n) %}{{ pause() }}{% endfor %}", {}).render({"n": pauses, "pause": pause})

    monkeypatch.setattr(budget, "BASE_SECONDS", 0.05)
    assert render(1) == "."
    with pytest.raises(toolwire.ModelError, match="too long"):
        render(3)
