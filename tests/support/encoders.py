"""Folders of models that ship a Python encoder. The vendor's wording comes from installed packages."""

from importlib.metadata import distribution
from pathlib import Path

from tests.support.models import model_folder

BOS = "<｜begin▁of▁sentence｜>"
EOS = "<｜end▁of▁sentence｜>"
MARKERS = ["<｜User｜>", "<｜Assistant｜>", "<｜System｜>", "<｜latest_reminder｜>", "<think>", "</think>", "｜DSML｜"]

# The constants of an encoder from V4 on, with wording of our own.
INVENTED = f'''
raise SystemExit("An encoder is never run.")
bos_token: str = "{BOS}"
eos_token: str = "{EOS}"
thinking_start_token = "<think>"
thinking_end_token = "</think>"
dsml_token = "｜DSML｜"
USER_SP_TOKEN = "<｜User｜>"
ASSISTANT_SP_TOKEN = "<｜Assistant｜>"
LATEST_REMINDER_SP_TOKEN = "<｜latest_reminder｜>"
assistant_msg_template = "{{reasoning}}{{content}}{{tool_calls}}" + eos_token
tool_calls_block_name = "tool_calls"
tool_call_tag_name = "invoke"
tool_parameter_tag_name = "parameter"
tool_calls_template = "<{{dsml_token}}{{tc_block_name}}>\\n{{tool_calls}}\\n</{{dsml_token}}{{tc_block_name}}>"
tool_call_template = (
    '<{{dsml_token}}{{tool_call_tag_name}} name="{{name}}">\\n{{arguments}}\\n</{{dsml_token}}{{tool_call_tag_name}}>'
)
tool_output_template = "<tool_result>{{content}}</tool_result>"
TOOLS_TEMPLATE = """At hand:
{{tool_schemas}}
"""

def write_argument():
    p_dsml_template = (
        '<{{dsml_token}}{{tool_parameter_tag_name}} name="{{key}}" string="{{is_str}}">'
        "{{value}}</{{dsml_token}}{{tool_parameter_tag_name}}>"
    )
'''


def with_constants(**constants):
    """The invented encoder with these in place of its own."""
    return INVENTED + "".join(f"{name} = {value!r}\n" for name, value in constants.items())


def packaged(package, path):
    return Path(str(distribution(package).locate_file(path)))


def add_encoder(folder, source):
    (folder / "encoding").mkdir(exist_ok=True)
    (folder / "encoding" / "encoding_model.py").write_bytes(source.encode() if isinstance(source, str) else source)
    return folder


def encoder_folder(path, source):
    edges = {"bos_token": BOS, "eos_token": EOS}
    return add_encoder(model_folder(path, special=[BOS, EOS], ordinary=MARKERS, settings=edges), source)
