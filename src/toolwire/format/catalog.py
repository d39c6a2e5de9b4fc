"""The model families, as data. Where two formats parse a template back equally well, the earlier one is chosen."""

from dataclasses import replace

from toolwire.format.spec import EnvelopeBody, Format, LiteralBody, Marker, Pair, Syntax, TaggedBody


def pair(open: str | Marker = (), close: str | Marker = ()) -> Pair:
    return Pair((open,) if isinstance(open, str) else open, (close,) if isinstance(close, str) else close)


JSON = LiteralBody()
COMMA = (", ",)
THINK = pair("<think>", "</think>")
THINK_LINES = pair("<think>\n", "\n</think>\n\n")
CHATML_END = ("<|im_end|>", "<|endoftext|>")
CHATML_RUN_ON = ("<|im_start|>", "<tool_response>")


def json_array(open: str | Marker, close: str | Marker = (), body: EnvelopeBody | None = None) -> Syntax:
    return Syntax(body or EnvelopeBody(), section=pair(open, close), separator=COMMA, array=True)


def json_objects(open: str, close: str) -> tuple[Syntax, ...]:
    """One object in each pair of tags. Models also put an array of them into one pair."""
    return Syntax(EnvelopeBody(), pair(open, close), separator=("\n",), lead="\n"), json_array(open, close)


# One JSON object holds the name and the arguments.

hermes = Format(
    "hermes",
    json_objects("<tool_call>\n", "\n</tool_call>"),
    reasoning=THINK_LINES,
    end=(*CHATML_END, "<|end_of_text|>"),
    run_on=(*CHATML_RUN_ON, "<|start_of_role|>"),
)

_llama_call = Syntax(EnvelopeBody(arguments=("parameters", "arguments")), separator=("", ";"), lead="\n")
llama3_json = Format(
    "llama3_json",
    (_llama_call, replace(_llama_call, section=pair("<|python_tag|>"))),
    content=pair(("", "<|python_start|>"), ("", "<|python_end|>")),
    end=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|eot|>", "<|eom|>"),
    run_on=("<|start_header_id|>", "<|header_start|>"),
)

cohere_command3 = Format(
    "cohere_command3",
    (
        json_array(
            "<|START_ACTION|>",
            "<|END_ACTION|>",
            EnvelopeBody(name=("tool_name",), arguments=("parameters",), id=("tool_call_id",)),
        ),
    ),
    reasoning=pair("<|START_THINKING|>", "<|END_THINKING|>"),
    content=pair("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    call_id="{index}",
    end=("<|END_OF_TURN_TOKEN|>",),
    run_on=("<|START_OF_TURN_TOKEN|>", "<|START_TOOL_RESULT|>"),
)

granite = Format(
    "granite",
    (json_array(("<|tool_call|>", "<tool_call>")),),
    reasoning=THINK,
    content=pair(("", "<response>"), ("", "</response>")),
    end=("<|end_of_text|>",),
    run_on=("<|start_of_role|>",),
)

nemotron_v2 = Format(
    "nemotron_v2",
    (replace(json_array("<TOOLCALL>", "</TOOLCALL>"), lead="\n"),),
    reasoning=THINK_LINES,
    end=("<SPECIAL_12>",),
    run_on=("<SPECIAL_11>", "<TOOL_RESPONSE>"),
)

apertus = Format(
    "apertus",
    (replace(json_array("<|tools_prefix|>", "<|tools_suffix|>", EnvelopeBody(name=(), arguments=())), ends_turn=True),),
    reasoning=pair("<|inner_prefix|>", "<|inner_suffix|>"),
    end=("<|assistant_end|>",),
    run_on=("<|user_start|>",),
)

inkling = Format(
    "inkling",
    (
        Syntax(
            EnvelopeBody(arguments=("args",)),
            pair(("{name}<|content_invoke_tool_json|>", "<|content_invoke_tool_json|>"), "<|end_message|>"),
        ),
    ),
    reasoning=pair("<|content_thinking|>", "<|end_message|>"),
    content=pair("<|content_text|>", "<|end_message|>"),
    message=pair("<|message_model|>", "<|end_message|>"),
    end=("<|content_model_end_sampling|>",),
    run_on=("<|message_tool|>", "<|message_user|>"),
)

# A name, then a literal.

kimi_k2 = Format(
    "kimi_k2",
    (
        Syntax(
            JSON,
            call=pair("<|tool_call_begin|>{id}<|tool_call_argument_begin|>", "<|tool_call_end|>"),
            section=pair("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
        ),
    ),
    reasoning=THINK,
    call_id="functions.{name}:{index}",
    end=("<|im_end|>",),
    run_on=("<|im_system|>", "<|im_user|>", "<|im_assistant|>", "## Return of"),
)


def deepseek(name: str, calls: Syntax) -> Format:
    run_on = (
        "<｜User｜>",
        "<｜tool▁outputs▁begin｜>",
        "<｜tool▁output▁begin｜>",
        "<function_results>",
        "<tool_result>",
    )
    return Format(name, (calls,), reasoning=THINK, end=("<｜end▁of▁sentence｜>",), run_on=run_on)


_deepseek_section = pair("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")
_fenced_call = pair("<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n```json\n", "\n```\n<｜tool▁call▁end｜>")
deepseek_v3 = deepseek(
    "deepseek_v3",
    Syntax(
        JSON,
        replace(_fenced_call, close=("\n```<｜tool▁call▁end｜>", *_fenced_call.close)),
        _deepseek_section,
        separator=("\n",),
    ),
)
deepseek_v31 = deepseek(
    "deepseek_v31",
    Syntax(JSON, pair("<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>", "<｜tool▁call▁end｜>"), _deepseek_section),
)

mistral = Format(
    "mistral",
    (
        Syntax(JSON, pair(("[TOOL_CALLS]{name}[ARGS]", "[TOOL_CALLS]{name}[CALL_ID]{id}[ARGS]", "[TOOL_CALLS]{name}"))),
        json_array("[TOOL_CALLS]"),
    ),
    reasoning=pair(("[THINK]", "<think>"), ("[/THINK]", "</think>")),
    end=("</s>",),
    run_on=("[TOOL_RESULTS]", "[INST]"),
)

_harmony_headers = (
    " to=functions.{name}<|channel|>commentary json<|message|>",
    " to=functions.{name}{any}<|message|>",
    "<|channel|>{any} to=functions.{name}{any}<|message|>",
    " to={recipient}{any}<|message|>",
    "<|channel|>{any} to={recipient}{any}<|message|>",
)
harmony = Format(
    "harmony",
    (Syntax(JSON, pair(_harmony_headers)),),
    reasoning=pair("<|channel|>analysis<|message|>", "<|end|>"),
    content=pair(("<|channel|>final<|message|>", "<|channel|>{any}<|message|>")),
    message=pair("<|start|>assistant", "<|end|>"),
    preamble=("<|channel|>commentary<|message|>",),
    end=("<|return|>", "<|call|>", "<|start|>"),
)

solar = Format(
    "solar",
    (
        Syntax(
            JSON,
            call=pair("<|tool_call:begin|>{id}<|tool_call:name|>{name}<|tool_call:args|>", "<|tool_call:end|>"),
            section=pair("<|tool_calls|>"),
        ),
    ),
    reasoning=pair("<|think|>", "<|end|>"),
    content=pair("<|content|>", "<|end|>"),
    message=pair("<|begin|>assistant", "<|end|>"),
    end=("<|flush|>", "<|calls|>", "<|begin|>"),
)

olmo3 = Format(
    "olmo3",
    (
        Syntax(
            LiteralBody("python"),
            call=pair("{name}"),
            section=pair("<function_calls>", "</function_calls>"),
            separator=("\n", ",", ";"),
            ends_turn=True,
        ),
    ),
    reasoning=THINK,
    end=CHATML_END,
    run_on=("<|im_start|>",),
)

_python_list = Syntax(LiteralBody("python", python_constants=True), pair("{name}"), separator=COMMA, array=True)
lfm2 = Format(
    "lfm2",
    (replace(_python_list, section=pair("<|tool_call_start|>", "<|tool_call_end|>")),),
    reasoning=THINK,
    end=CHATML_END,
    run_on=("<|im_start|>", "<|tool_response_start|>"),
)

_quoted_list = replace(_python_list, body=LiteralBody("python", python_constants=True, quotes_all=True))
pythonic = Format(
    "pythonic",
    (_quoted_list, replace(_quoted_list, section=pair("<|python_start|>", "<|python_end|>"))),
    end=llama3_json.end,
    run_on=llama3_json.run_on,
)

gemma4 = Format(
    "gemma4",
    (Syntax(LiteralBody("braces", quote='<|"|>'), pair("<|tool_call>call:{name}", "<tool_call|>")),),
    reasoning=pair("<|channel>thought\n", "\n<channel|>"),
    end=("<turn|>", "<|tool_response>", "<eos>"),
    run_on=("<|turn>",),
)

functiongemma = Format(
    "functiongemma",
    (
        Syntax(
            LiteralBody("braces", quote="<escape>", quotes_all=True),
            pair("<start_function_call>call:{name}", "<end_function_call>"),
        ),
    ),
    end=("<end_of_turn>", "<start_function_response>", "<eos>"),
    run_on=("<start_of_turn>",),
)

# One tag an argument.

glm = Format(
    "glm",
    (
        Syntax(
            TaggedBody(
                pair(("<arg_key>{key}</arg_key><arg_value>", "<arg_key>{key}</arg_key>\n<arg_value>"), "</arg_value>")
            ),
            pair("<tool_call>{name}", "</tool_call>"),
        ),
    ),
    reasoning=THINK,
    end=("<|user|>", "<|observation|>", "<|endoftext|>"),
    run_on=("<|assistant|>", "<tool_response>"),
)

_qwen_call = Syntax(
    TaggedBody(pair("<parameter={key}>\n", "\n</parameter>\n")),
    call=pair("<function={name}>\n", "</function>"),
    section=pair("<tool_call>\n", "\n</tool_call>"),
    separator=("\n",),
    shared=False,
    lead="\n\n",
)
qwen3_xml = Format("qwen3_xml", (_qwen_call,), reasoning=THINK_LINES, end=CHATML_END, run_on=CHATML_RUN_ON)

seed_oss = Format(
    "seed_oss",
    (
        replace(
            _qwen_call,
            body=TaggedBody(pair("<parameter={key}>", "</parameter>\n")),
            section=pair("<seed:tool_call>\n", "\n</seed:tool_call>"),
        ),
    ),
    reasoning=pair("<seed:think>", "</seed:think>\n"),
    end=("<seed:eos>",),
    run_on=("<seed:bos>",),
)


def dsml(section: str, gap: str = "") -> Syntax:
    tag = "｜DSML｜" + gap
    argument = pair(f'<{tag}parameter name="{{key}}" string="{{type}}">', f"</{tag}parameter>\n")
    return Syntax(
        TaggedBody(argument, string_type="true", other_type="false"),
        # The second spellings make a tag that closes itself.
        call=pair((f'<{tag}invoke name="{{name}}">\n', f'<{tag}invoke name="{{name}}"'), (f"</{tag}invoke>\n", "/>")),
        section=pair(f"\n\n<{tag}{section}>\n", f"</{tag}{section}>"),
    )


deepseek_v32 = deepseek("deepseek_v32", dsml("function_calls"))
deepseek_v4 = deepseek("deepseek_v4", dsml("tool_calls"))
deepseek_v41 = deepseek("deepseek_v41", dsml("calls", gap=" "))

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
    end=("<|close|>message<|sep|>", "<|end_of_msg|>"),
    run_on=("<|open|>message",),
)

minimax_m2 = Format(
    "minimax_m2",
    (
        Syntax(
            TaggedBody(pair('<parameter name="{key}">', "</parameter>\n")),
            call=pair('<invoke name="{name}">\n', "</invoke>\n"),
            section=pair("<minimax:tool_call>\n", "</minimax:tool_call>"),
            lead="\n",
        ),
    ),
    reasoning=THINK_LINES,
    end=("[e~[",),
    run_on=("]~b]",),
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
            TaggedBody(pair('<param name="{key}">', "</param>"), verbatim=pair("<![CDATA[", "]]>")),
            call=pair('<function name="{name}">', "</function>"),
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
            section=pair(" to={name}<|message|><atem:function_calls>\n", "</atem:function_calls>"),
            shared=False,
        ),
    ),
    reasoning=pair(" to=self<|message|>", "<|eom|>"),
    content=pair((" to=user<|message|>", "<|message|>")),
    message=pair("<|start|>assistant", "<|eom|>"),
    preamble=(" to=commentary<|message|>",),
    end=("<|eot|>", "<|start|>"),
)

FORMATS = {format.name: format for format in list(globals().values()) if isinstance(format, Format)}

# The names that engines use for the same syntax.
ALIASES = {
    "deepseekv3": "deepseek_v3",
    "deepseekv31": "deepseek_v31",
    "deepseekv32": "deepseek_v32",
    "glm45": "glm",
    "glm47": "glm",
    "gpt-oss": "harmony",
    "openai": "harmony",
    "qwen3_coder": "qwen3_xml",
}
