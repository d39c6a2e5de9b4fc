"""Families that write one tag an argument."""

from dataclasses import replace

from toolwire.format.catalog.common import (
    CHATML_END,
    CHATML_RUN_ON,
    ENVELOPE,
    GIGACHAT_END,
    THINK,
    THINK_LINES,
    deepseek,
    key_value,
    pair,
)
from toolwire.format.markers import Marker
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax, TaggedBody

# A tag for the key, then one for the value.


glm = Format(
    "glm",
    (Syntax(key_value("arg_key", "arg_value"), pair("<tool_call>{name}", "</tool_call>")),),
    reasoning=THINK,
    end=("<|user|>", "<|observation|>", "<|endoftext|>"),
    run_on=("<|assistant|>", "<|system|>", "<tool_response>"),
)

iquest_q1 = Format(
    "iquest_q1",
    (replace(glm.calls[0], call=pair("<iquest_tool_call>{name}", "</iquest_tool_call>")),),
    reasoning=THINK,
    end=("<|iquest_end|>",),
    run_on=("<|iquest_assistant|>",),
)

xing4_0 = Format(
    "xing4_0",
    (
        replace(glm.calls[0], body=key_value("param_key", "param_value")),
        Syntax(ENVELOPE, pair("<tool_call>", "</tool_call>")),
    ),
    reasoning=THINK,
    end=("<_end>",),
    run_on=("<_user>", "<_observation>"),
)


def hy(name: str, name_end: str, gap: str, end: str, user: str) -> Format:
    """Every token carries the checkpoint's suffix, which stands for `%` here."""
    suffixes = (":opensource", ":6124c78e", "")

    def suffixed(*spellings: str) -> Marker:
        return tuple(spelling.replace("%", suffix) for spelling in spellings for suffix in suffixes)

    calls = tuple(
        Syntax(
            key_value(f"arg_key{suffix}", f"arg_value{suffix}", gap),
            call=pair(f"<tool_call%>{{name}}{name_end}{gap}".replace("%", suffix), f"</tool_call{suffix}>{gap}"),
            section=pair(f"<tool_calls{suffix}>{gap}", f"</tool_calls{suffix}>"),
        )
        for suffix in suffixes
    )
    reasoning = pair(suffixed("<think%>"), suffixed("</think%>"))
    return Format(name, calls, reasoning, end=suffixed(end), run_on=suffixed(user, "<tool_responses%>"))


hy_v3 = hy("hy_v3", name_end="<tool_sep%>", gap="\n", end="<｜hy_eos%｜>", user="<｜hy_User%｜>")
hy_v4 = hy("hy_v4", name_end="", gap="", end="<｜hy_end%｜>", user="<｜hy_start%｜>")

_ifm_call = Syntax(
    TaggedBody(
        pair(
            (
                "<ifm|arg_key>{key}</ifm|arg_key>\n<ifm|arg_value>",
                # This type repeats the schema's, in a notation of its own.
                "<ifm|arg_key>{key}</ifm|arg_key>\n<ifm|arg_type>{any}</ifm|arg_type>\n<ifm|arg_value>",
            ),
            "</ifm|arg_value>\n",
        )
    ),
    call=pair("<ifm|tool_call>{name}\n", "</ifm|tool_call>\n"),
    section=pair("<ifm|tool_calls>\n", "</ifm|tool_calls>"),
)
k2_horizon = Format(
    "k2_horizon",
    (_ifm_call, replace(_ifm_call, body=ENVELOPE, call=pair("<ifm|tool_call>", "</ifm|tool_call>\n"))),
    reasoning=pair(
        ("<ifm|think>\n", "<ifm|think_fast>\n", "<ifm|think_faster>\n"),
        ("</ifm|think>", "</ifm|think_fast>", "</ifm|think_faster>"),
    ),
    end=("<|ifm|im_end|>",),
    run_on=("<|ifm|im_start|>",),
)

# `<function=name>` and `<parameter=key>`.

_qwen_call = Syntax(
    TaggedBody(pair("<parameter={key}>\n", "\n</parameter>\n")),
    call=pair("<function={name}>\n", "</function>"),
    section=pair("<tool_call>\n", "\n</tool_call>"),
    separator=("\n",),
    shared=False,
    lead="\n\n",
)
qwen3_xml = Format("qwen3_xml", (_qwen_call,), reasoning=THINK_LINES, end=CHATML_END, run_on=CHATML_RUN_ON)

zaya = replace(
    qwen3_xml, name="zaya", calls=(replace(_qwen_call, section=pair("<zyphra_tool_call>\n", "\n</zyphra_tool_call>")),)
)

# Here a newline at the edge of a value belongs to it.
_unframed_call = replace(_qwen_call, body=TaggedBody(pair("<parameter={key}>", "</parameter>\n")))
mimo = replace(qwen3_xml, name="mimo", calls=(_unframed_call,), reasoning=THINK)

seed_oss = Format(
    "seed_oss",
    (replace(_unframed_call, section=pair("<seed:tool_call>\n", "\n</seed:tool_call>")),),
    reasoning=pair("<seed:think>", "</seed:think>\n"),
    end=("<seed:eos>",),
    run_on=("<seed:bos>",),
)

# The name and the key are attributes.


def named(tag: str, hole: str, layout: str = "") -> Marker:
    return tuple(f"<{tag} name={quote}{{{hole}}}{quote}>{layout}" for quote in "\"'")


def dsml(tag: str, section: str) -> Syntax:
    argument = pair(f'<{tag}parameter name="{{key}}" string="{{type}}">', f"</{tag}parameter>\n")
    return Syntax(
        TaggedBody(argument, string_type="true", other_type="false"),
        # The second spellings make a tag that closes itself.
        call=pair((f'<{tag}invoke name="{{name}}">\n', f'<{tag}invoke name="{{name}}"'), (f"</{tag}invoke>\n", "/>")),
        section=pair(f"\n\n<{tag}{section}>\n", f"</{tag}{section}>"),
    )


deepseek_v32 = deepseek("deepseek_v32", dsml("｜DSML｜", "function_calls"))
deepseek_v4 = deepseek("deepseek_v4", dsml("｜DSML｜", "tool_calls"))
deepseek_v41 = deepseek("deepseek_v41", dsml("｜DSML｜ ", "calls"))
gigachat35 = Format("gigachat35", (dsml("｜GCML｜", "tool_calls"),), reasoning=THINK, end=GIGACHAT_END)

kimi_k3 = Format(
    "kimi_k3",
    (
        Syntax(
            TaggedBody(
                pair('<|open|>argument key="{key}" type="{type}"<|sep|>', "<|close|>argument<|sep|>"), entities=True
            ),
            call=pair('<|open|>call tool="{name}" index="{number}"<|sep|>', "<|close|>call<|sep|>"),
            section=pair("<|open|>tools<|sep|>", "<|close|>tools<|sep|>"),
        ),
    ),
    reasoning=pair("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    content=pair("<|open|>response<|sep|>", "<|close|>response<|sep|>"),
    empty_content=True,
    end=("<|close|>message<|sep|>", "<|end_of_msg|>"),
    run_on=("<|open|>message",),
)


def invoke(section: str, *, after_tag: str, round_value: str = "") -> Syntax:
    """`<invoke>` and `<parameter>` in a section of the family's own. The families differ in where lines break."""
    return Syntax(
        TaggedBody(pair(named("parameter", "key", round_value), f"{round_value}</parameter>{after_tag}")),
        call=pair(named("invoke", "name", after_tag), "</invoke>\n"),
        section=pair(f"<{section}>\n", f"</{section}>"),
        lead="\n",
    )


minimax_m2 = Format(
    "minimax_m2",
    (invoke("minimax:tool_call", after_tag="\n"),),
    reasoning=THINK_LINES,
    end=("[e~[",),
    run_on=("]~b]", "<response>"),
)

ernie55 = Format(
    "ernie55",
    (invoke("ernie:tool_call", after_tag=""),),
    reasoning=pair("<ernie:think>", "</ernie:think>"),
    end=("<|ernie:im_end|>",),
    run_on=("<|ernie:im_start|>", "<ernie:tool_output>"),
)

_dots_call = replace(invoke("dots_function_call", after_tag="\n", round_value="\n"), separator=("\n",), shared=False)
dots = Format(
    "dots",
    (_dots_call, Syntax(ENVELOPE, section=_dots_call.section)),
    reasoning=THINK_LINES,
    end=("<|endofassistant|>",),
    run_on=("<|user|>", "<dots_function_response>"),
)

step3 = Format(
    "step3",
    (
        Syntax(
            TaggedBody(pair('<steptml:parameter name="{key}">', "</steptml:parameter>\n")),
            call=pair(
                (
                    '<｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="{name}">\n',
                    '<｜tool_call_begin｜>\nfunction<｜tool_sep｜>\n<steptml:invoke name="{name}">\n',
                    # The vendor's template misspells the token in history.
                    '<｜tool_call_begin>｜>\nfunction<｜tool_sep｜>\n<steptml:invoke name="{name}">\n',
                ),
                ("</steptml:invoke><｜tool_call_end｜>\n", "</steptml:invoke>\n<｜tool_call_end｜>\n"),
            ),
            section=pair("<｜tool_calls_begin｜>\n", "<｜tool_calls_end｜>"),
        ),
    ),
    reasoning=THINK_LINES,
    end=("<|EOT|>",),
    run_on=("<|BOT|>",),
)

_M3 = "]<]minimax[>["
minimax_m3 = Format(
    "minimax_m3",
    (
        Syntax(
            TaggedBody(pair(_M3 + "<{key}>", _M3 + "</{key}>"), item="item"),
            call=pair(_M3 + '<invoke name="{name}">', _M3 + "</invoke>\n"),
            section=pair(_M3 + "<tool_call>\n", _M3 + "</tool_call>"),
        ),
    ),
    reasoning=pair("<mm:think>", "</mm:think>"),
    end=minimax_m2.end,
    run_on=minimax_m2.run_on,
)

minicpm5 = Format(
    "minicpm5",
    (
        Syntax(
            TaggedBody(pair(named("param", "key"), "</param>"), verbatim=pair("<![CDATA[", "]]>")),
            call=pair(named("function", "name"), "</function>"),
            separator=("\n",),
        ),
    ),
    reasoning=THINK_LINES,
    end=CHATML_END,
    run_on=CHATML_RUN_ON,
)

muse = Format(
    "muse",
    (
        Syntax(
            TaggedBody(pair('<atem:parameter name="{key}">', "</atem:parameter>\n"), entities=True),
            call=pair('<atem:invoke name="{name}">\n', "</atem:invoke>\n"),
            section=pair(
                (
                    " to={name}<|message|><atem:function_calls>\n",
                    " to={name}<|message|>\n<atem:function_calls>\n",
                    " to={recipient}<|message|>",
                ),
                "</atem:function_calls>",
            ),
            shared=False,
        ),
    ),
    reasoning=pair(" to=self<|message|>", "<|eom|>"),
    content=pair((" to=user<|message|>", "<|message|>")),
    message=pair("<|start|>assistant", "<|eom|>"),
    preamble=(" to=commentary<|message|>",),
    end=("<|eot|>", "<|start|>"),
)

# The tags that a model of any family may fall back on.
COMMON_SYNTAXES = (_qwen_call, invoke("function_calls", after_tag="\n"), glm.calls[0])
PLAIN_XML = replace(_qwen_call, body=TaggedBody(pair("<{key}>\n", "\n</{key}>\n")))

FORMATS = (
    glm,
    qwen3_xml,
    seed_oss,
    deepseek_v32,
    deepseek_v4,
    deepseek_v41,
    kimi_k3,
    minimax_m2,
    minimax_m3,
    minicpm5,
    muse,
    hy_v3,
    hy_v4,
    k2_horizon,
    iquest_q1,
    xing4_0,
    mimo,
    zaya,
    gigachat35,
    ernie55,
    dots,
    step3,
)
