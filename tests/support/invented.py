"""Chat templates for formats that no model has, and real templates with their markers renamed."""

import re


def invented(call, *, start="", between="", end="", argument="", think=("", ""), answer=("", ""), stop="<stop>"):
    """A template that writes each call as the Jinja text `call`, in which `ARGUMENTS` is a loop over `argument`."""
    loop = "{% for key, value in args.items() %}" + argument + "{% endfor %}"
    thought = "{% if m.reasoning_content %}" + "{{ m.reasoning_content }}".join(think) + "{% endif %}"
    source = (
        "{% if tools %}<tools>{{ tools | tojson }}" + stop + "{% endif %}"
        "{% for m in messages %}<role {{ m.role }}>"
        + (thought if think[1] else "")
        + "{% if m.role != 'assistant' %}{{ m.content }}{% elif m.content %}"
        + "{{ m.content }}".join(answer)
        + "{% endif %}{% if m.tool_calls %}"
        + start
        + "{% for c in m.tool_calls %}{% set name = c.function.name %}{% set args = c.function.arguments %}"
        + call.replace("ARGUMENTS", loop)
        + "{% if not loop.last %}"
        + between
        + "{% endif %}{% endfor %}"
        + end
        + "{% endif %}"
        + stop
        + "{% endfor %}{% if add_generation_prompt %}<role assistant>{% endif %}"
    )
    return source.replace("\n", "{{ '\\n' }}")


RAW = "{{ value if value is string else value | tojson }}"
COMMA = "{% if not loop.last %}, {% endif %}"
JSON = "{{ args | tojson }}"
ENVELOPE = '{"name": "{{ name }}", "arguments": {{ args | tojson }}}'
NESTING = (
    "{% macro nested(value) %}{% if value is mapping %}"
    "{% for key, item in value.items() %}§<{{ key }}>{{ nested(item) }}§</{{ key }}>{% endfor %}"
    "{% elif value is sequence and value is not string %}"
    "{% for item in value %}§<li>{{ nested(item) }}§</li>{% endfor %}"
    "{% else %}" + RAW + "{% endif %}{% endmacro %}"
)
BRACES = (
    "{% macro braces(value) %}{% if value is mapping %}"
    "{ {% for key, item in value.items() %}{{ key }}: {{ braces(item) }}" + COMMA + "{% endfor %} }"
    "{% elif value is string %}¦{{ value }}¦{% else %}{{ value | tojson }}{% endif %}{% endmacro %}"
)

INVENTED = {
    "envelope with its own keys": invented(
        '⟦use⟧{"tool": "{{ name }}", "input": {{ args | tojson }}}⟦/use⟧', between="\n", think=("⟦mull⟧", "⟦/mull⟧")
    ),
    "envelope with the name last": invented('<do>{"with": {{ args | tojson }}, "run": "{{ name }}"}</do>'),
    "envelope in an envelope": invented('<do>{"type": "function", "function": ' + ENVELOPE + "}</do>"),
    "envelope with a constant": invented('<do>{"v": "two", "fn": "{{ name }}", "args": {{ args | tojson }}}</do>'),
    "envelope keyed by the name": invented('<do>{"{{ name }}": {{ args | tojson }}}</do>'),
    "envelopes one a line": invented(ENVELOPE, start="BEGIN ACTIONS\n", between="\n", end="\nEND ACTIONS"),
    "envelope in a fence": invented("```action\n" + ENVELOPE + "\n```", between="\n"),
    "array with ids": invented(
        '{"ref": "{{ c.id }}", "op": "{{ name }}", "args": {{ args | tojson }}}',
        start="«ops»[",
        between=",",
        end="]«/ops»",
    ),
    "array with no markers": invented(ENVELOPE, start="[", between=", ", end="]"),
    "json in a section": invented("<c>{{ name }}<a>" + JSON + "</c>", start="<batch>", end="</batch>"),
    "json with no closer": invented("@@call {{ name }} " + JSON, between="\n", think=("@@plan\n", "\n@@done\n")),
    "json after words": invented("Action: {{ name }}\nAction Input: " + JSON, between="\n"),
    "json with an index": invented('<call n="{{ loop.index0 }}" to="{{ name }}">' + JSON + "</call>", between="\n"),
    "json with a number and an id": invented("[[{{ loop.index }}|{{ c.id }}|{{ name }}]]" + JSON + "[[end]]"),
    "json with wrapped answers": invented(
        "<c>{{ name }}<a>" + JSON + "</c>", think=("<hm>", "</hm>"), answer=("<say>", "</say>")
    ),
    "python in tags": invented("<py>{{ name }}(ARGUMENTS)</py>", argument="{{ key }}={{ value | tojson }}" + COMMA),
    "python in a list": invented(
        "{{ name }}(ARGUMENTS)",
        start="<run>[",
        between=", ",
        end="]</run>",
        argument="{{ key }}={{ value | tojson }}" + COMMA,
    ),
    "python in a fence": invented(
        "print(api.{{ name }}(ARGUMENTS))",
        start="```tool_code\n",
        between="\n",
        end="\n```",
        argument="{{ key }}={{ value | tojson }}" + COMMA,
    ),
    "braces": BRACES + invented("<fn>{{ name }}{{ braces(args) }}</fn>"),
    "tags with attributes": invented(
        "<act tool='{{ name }}'>\nARGUMENTS</act>\n",
        start="<acts>\n",
        end="</acts>",
        argument="<in k='{{ key }}'>" + RAW + "</in>\n",
    ),
    "tags named by their keys": invented(
        "<use {{ name }}>ARGUMENTS</use>", argument="<{{ key }}>" + RAW + "</{{ key }}>"
    ),
    "tags with types": invented(
        "<f {{ name }}>ARGUMENTS</f>",
        argument="<p {{ key }} as={{ 'text' if value is string else 'json' }}>" + RAW + "</p>",
    ),
    "tags with the type first": invented(
        "<f {{ name }}>ARGUMENTS</f>", argument="<{{ 'str' if value is string else 'val' }} {{ key }}>" + RAW + "<;>"
    ),
    "tags in a wrapper": invented(
        "<f><n>{{ name }}</n>{% if args %}<args>ARGUMENTS</args>{% endif %}</f>",
        argument="<k>{{ key }}</k><v>" + RAW + "</v>",
    ),
    "tags that close themselves": invented(
        '<f name="{{ name }}"{% if args %}>ARGUMENTS</f>{% else %}/>{% endif %}',
        argument='<p k="{{ key }}">' + RAW + "</p>",
    ),
    "tags with a separator": invented("<f {{ name }}>ARGUMENTS</f>", argument="<p {{ key }}>" + RAW + "</p>" + COMMA),
    "tags with CDATA": invented(
        "<f {{ name }}>ARGUMENTS</f>",
        argument="<p {{ key }}>{% if value is string and '<' in value %}<![CDATA[{{ value }}]]>{% else %}"
        + RAW
        + "{% endif %}</p>",
    ),
    "tags of words": invented(
        "CALL {{ name }}\nARGUMENTSEND CALL",
        between="\n",
        argument="SET {{ key }} TO\n" + RAW + "\nEND SET\n",
        stop="\nOVER AND OUT",
    ),
    "tags made of three tokens": invented(
        '<o>use tool="{{ name }}" n="{{ loop.index }}"<s>ARGUMENTS<c>use<s>',
        argument='<o>arg key="{{ key }}" as="{{ "text" if value is string else "json" }}"<s>' + RAW + "<c>arg<s>",
        start="<o>uses<s>",
        end="<c>uses<s>",
        think=("<o>idea<s>", "<c>idea<s>"),
        answer=("<o>reply<s>", "<c>reply<s>"),
        stop="<c>turn<s><stop>",
    ),
    "tags inside tags": NESTING
    + invented('§<f name="{{ name }}">{{ nested(args) }}§</f>', start="§<fs>\n", end="§</fs>", between="\n"),
    "routed messages with one section": invented(
        "<c>{{ name }}<a>" + JSON + "</c>",
        start="{% if m.content %}<more><role assistant>{% endif %}<calls>",
        think=("<aside>", "<more><role assistant>"),
        answer=("<aloud>", ""),
    ),
    "routed messages with no closer": invented(
        "<for {{ name }}>" + JSON,
        between="<role assistant>",
        start="{% if m.content %}<role assistant>{% endif %}",
        answer=("<aloud>", ""),
    ),
    "routed messages": invented(
        "<for {{ name }}>" + JSON,
        between="<more><role assistant>",
        start="{% if m.content %}<more><role assistant>{% endif %}",
        think=("<aside>", "<more><role assistant>"),
        answer=("<aloud>", ""),
    ),
}

_MARKER = re.compile(r"<(?P<close>/?)\|?(?P<angle>[A-Za-z｜][\w:▁｜]*)\|?>|\[(?P<end>/?)(?P<square>[A-Z_]{4,})\]")

STYLES = {
    "unicode brackets": lambda word, closes: f"⟦{'/' * closes}{word}⟧",
    "square brackets": lambda word, closes: f"[[{'/' * closes}{word}]]",
    "other tags": lambda word, closes: f"<|{word}{'_end' * closes}|>",
    "symbols": lambda word, closes: f"@@{'end_' * closes}{word}@@",
    "plain words": lambda word, closes: f"{'END' if closes else 'BEGIN'}_{word.upper()}",
}


def renamed(source, style):
    """The template with each whole marker spelled backwards, in another style."""

    def rename(found):
        word = re.sub(r"[\W▁]+", "_", found["angle"] or found["square"]).strip("_")[::-1]
        closes = bool(found["close"] or found["end"]) or (found[0].endswith("|>") and not found[0].startswith("<|"))
        return STYLES[style](word, closes)

    return _MARKER.sub(rename, source)
