"""Families that write a name, then the arguments as one literal."""

from dataclasses import replace

from toolwire.format.catalog.common import CHATML_END, COMMA, LLAMA_END, LLAMA_RUN_ON, THINK, deepseek, json_array, pair
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Syntax

JSON = LiteralBody()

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


_deepseek_section = pair("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")
_fenced_call = pair(
    "<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n```json\n",
    ("\n```<｜tool▁call▁end｜>", "\n```\n<｜tool▁call▁end｜>"),
)
deepseek_v3 = deepseek("deepseek_v3", Syntax(JSON, _fenced_call, _deepseek_section, separator=("\n",)))
deepseek_v31 = deepseek(
    "deepseek_v31",
    Syntax(JSON, pair("<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>", "<｜tool▁call▁end｜>"), _deepseek_section),
)

mistral = Format(
    "mistral",
    (
        Syntax(JSON, pair(("[TOOL_CALLS]{name}[ARGS]", "[TOOL_CALLS]{name}[CALL_ID]{id}[ARGS]", "[TOOL_CALLS]{name}"))),
        json_array("[TOOL_CALLS]", body=EnvelopeBody(id=("id",))),
    ),
    reasoning=pair(("[THINK]", "<think>"), ("[/THINK]", "</think>")),
    end=("</s>",),
    run_on=("[TOOL_RESULTS]", "[INST]"),
)

# The recipient comes before or after the channel. A grammar offers the headers that are spelled out.
_harmony_headers = (
    *(
        header
        for channel in ("<|channel|>commentary", "<|channel|>analysis")
        for type in (" json", " <|constrain|>json", "<|constrain|>json", "")
        for header in (
            f" to=functions.{{name}}{channel}{type}<|message|>",
            f"{channel} to=functions.{{name}}{type}<|message|>",
        )
    ),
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

# Each call is a message, with the tool's name in its header. An answer's header is empty, and reasoning follows that.
glm4 = Format(
    "glm4",
    (Syntax(JSON, pair("{name}\n")),),
    reasoning=pair("\n<think>", "</think>"),
    content=pair("\n"),
    message=pair("<|assistant|>"),
    end=("<|user|>", "<|observation|>", "<|endoftext|>"),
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

plamo3 = Format(
    "plamo3",
    (
        Syntax(
            JSON,
            call=pair(
                "<|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>{name}<|plamo:end_tool_name:plamo|>"
                "<|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>",
                "<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|>",
            ),
            section=pair("<|plamo:begin_tool_requests:plamo|>", "<|plamo:end_tool_requests:plamo|>"),
        ),
    ),
    reasoning=pair("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    end=("<|plamo:tag|>",),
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

_python_list = Syntax(LiteralBody("python", "'", python_constants=True), pair("{name}"), separator=COMMA, array=True)
lfm2 = Format(
    "lfm2",
    (
        replace(_python_list, section=pair("<|tool_call_start|>", "<|tool_call_end|>")),
        json_array("<|tool_call_start|>", "<|tool_call_end|>"),  # What it writes when its prompt asks for JSON.
    ),
    reasoning=THINK,
    end=CHATML_END,
    run_on=("<|im_start|>", "<|tool_response_start|>"),
)

_quoted_list = replace(_python_list, body=LiteralBody("python", python_constants=True, quotes_all=True))
pythonic = Format(
    "pythonic",
    (
        _quoted_list,
        replace(_quoted_list, section=pair("<|python_start|>", "<|python_end|>")),
        replace(_quoted_list, section=pair("<|python_tag|>")),
    ),
    end=LLAMA_END,
    run_on=LLAMA_RUN_ON,
)

gemma4 = Format(
    "gemma4",
    (Syntax(LiteralBody("braces", quote='<|"|>'), pair("<|tool_call>call:{name}", "<tool_call|>")),),
    reasoning=pair(("<|channel>thought\n", "<|channel>"), "\n<channel|>"),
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

FORMATS = (
    kimi_k2,
    deepseek_v3,
    deepseek_v31,
    mistral,
    harmony,
    solar,
    olmo3,
    lfm2,
    pythonic,
    gemma4,
    functiongemma,
    plamo3,
    glm4,
)
