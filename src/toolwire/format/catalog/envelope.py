"""Families in which one JSON object holds the name and the arguments."""

from dataclasses import replace

from toolwire.format.catalog.common import (
    CHATML_END,
    CHATML_RUN_ON,
    COMMA,
    ENVELOPE,
    GIGACHAT_END,
    LLAMA_END,
    LLAMA_RUN_ON,
    THINK,
    THINK_LINES,
    json_array,
    key_value,
    pair,
)
from toolwire.format.catalog.reasoning import FINAL_RESPONSE
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, Syntax


def json_objects(open: str, close: str, gap: str = "\n") -> tuple[Syntax, ...]:
    """One object in each pair of tags. Models also put an array of them into one pair."""
    return Syntax(ENVELOPE, pair(open, close), separator=(gap,) if gap else (), lead=gap), json_array(open, close)


hermes = Format(
    "hermes",
    json_objects("<tool_call>\n", "\n</tool_call>"),
    reasoning=THINK_LINES,
    end=(*CHATML_END, "<|end_of_text|>"),
    run_on=(*CHATML_RUN_ON, "<|start_of_role|>"),
)

ernie45 = replace(
    hermes,
    name="ernie45",
    content=pair("<response>\n", "\n</response>\n"),
    end=CHATML_END,
    run_on=("<|im_start|>",),
)

longcat = Format(
    "longcat",
    (
        *json_objects("<longcat_tool_call>\n", "\n</longcat_tool_call>", gap=""),
        Syntax(
            key_value("longcat_arg_key", "longcat_arg_value", gap="\n"),
            pair("<longcat_tool_call>{name}\n", "</longcat_tool_call>"),
        ),
    ),
    reasoning=pair("<longcat_think>\n", "\n</longcat_think>\n"),
    end=("</longcat_s>",),
    run_on=("<longcat_user>",),
)

_llama_call = Syntax(EnvelopeBody(arguments=("parameters", "arguments")), separator=("", ";"), lead="\n")
llama3_json = Format(
    "llama3_json",
    (_llama_call, replace(_llama_call, section=pair("<|python_tag|>"))),
    content=pair(("", "<|python_start|>"), ("", "<|python_end|>")),
    end=LLAMA_END,
    run_on=LLAMA_RUN_ON,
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

cohere_command4 = replace(
    cohere_command3,
    name="cohere_command4",
    content=pair(("<|START_TEXT|>", "<|START_RESPONSE|>"), ("<|END_TEXT|>", "<|END_RESPONSE|>")),
)

granite = Format(
    "granite",
    (json_array(("<|tool_call|>", "<tool_call>")),),
    reasoning=THINK,
    content=pair(("", "<response>"), ("", "</response>")),
    end=("<|end_of_text|>",),
    run_on=("<|start_of_role|>",),
)

granite_20b_fc = Format(
    "granite-20b-fc",
    (Syntax(ENVELOPE, pair("<function_call> ")),),
    end=("<|endoftext|>",),
    run_on=("<function_response>",),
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
        # A call in plain words. No tool's arguments can be read from it, but it is no answer either.
        Syntax(EnvelopeBody(arguments=("args",)), pair("<|content_invoke_tool_text|>", "<|end_message|>")),
    ),
    reasoning=pair("<|content_thinking|>", "<|end_message|>"),
    content=pair("<|content_text|>", "<|end_message|>"),
    message=pair("<|message_model|>", "<|end_message|>"),
    end=("<|content_model_end_sampling|>",),
    run_on=("<|message_tool|>", "<|message_user|>"),
)

hunyuan_a13b = Format(
    "hunyuan_a13b",
    (json_array("<tool_calls>", "</tool_calls>"),),
    reasoning=pair("<think>\n", "\n</think>\n"),
    # The model samples these round its answer, calls included, and history leaves them out. A prompt with tools
    # asks it to begin words with its role.
    content=pair(("<answer>\n", "助手："), "\n</answer>"),
    end=("<|eos|>", "<|endoftext|>"),
    run_on=("<|extra_0|>", "<tool_response>"),
)

phi4_mini_json = Format(
    "phi4_mini_json",
    (
        # What vLLM's template asks for. The bracket is part of the marker, since the word alone is common in code.
        Syntax(ENVELOPE, section=pair("functools[", "]"), separator=COMMA),
        json_array("<|tool_call|>", "<|/tool_call|>"),
        Syntax(ENVELOPE, separator=(",",)),  # What that template shows in history.
    ),
    end=("<|end|>", "<|endoftext|>"),
    run_on=("<|user|>", "<|tool_response|>"),
)

internlm = Format(
    "internlm",
    (Syntax(ENVELOPE, pair(("<|action_start|><|plugin|>\n", "<|action_start|> <|plugin|>\n"), "<|action_end|>")),),
    reasoning=THINK,
    end=("<|im_end|>",),
    run_on=("<|im_start|>",),
)

gigachat3 = Format(
    "gigachat3",
    # Before 3.1, a call was a message of its own.
    (Syntax(ENVELOPE, pair(("<|function_call|>", "<|message_sep|>\n\nfunction call<|role_sep|>\n"))),),
    end=GIGACHAT_END,
    run_on=("function result<|role_sep|>",),
)

xlam = Format(
    "xlam",
    (
        json_array(),
        json_array("<tool_call>", "</tool_call>"),
        replace(json_array(("```json\n", "```\n"), "\n```"), whole_answer=True),
    ),
    reasoning=THINK,
    end=("<|im_end|>", "<|eot_id|>"),
    run_on=("<|im_start|>", "<|start_header_id|>"),
)

jamba = Format(
    "jamba",
    (json_array("<tool_calls>", "</tool_calls>"),),
    end=("<|eom|>", "<|endoftext|>"),
    run_on=("<|bom|>", "<tool_responses>"),
)

apriel = Format(
    "apriel",
    (replace(json_array("<tool_calls>", "</tool_calls>"), lead="\n"),),
    reasoning=FINAL_RESPONSE.reasoning,
    content=FINAL_RESPONSE.content,
    end=("<|end|>", "</s>"),
    run_on=("<|user|>", "<|tool_result|>", "<|begin_user|>", "<|begin_tool_result|>"),
)

FORMATS = (
    hermes,
    llama3_json,
    cohere_command3,
    granite,
    nemotron_v2,
    apertus,
    inkling,
    hunyuan_a13b,
    phi4_mini_json,
    cohere_command4,
    ernie45,
    longcat,
    internlm,
    gigachat3,
    granite_20b_fc,
    xlam,
    jamba,
    apriel,
)
