"""Tools' schemas reach the model, whatever its template leaves out."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from tests.support.models import CHATML, KIMI_LIKE, REAL_TEMPLATES, model_of, prompt_of, real_model, says
from tests.support.templates import ABSENT_TEMPLATES, SHARED, shared_template, trl_template
from tests.support.tool_schemas import SCHEMAS, TEXT, mcp_tools, of_zod, record, tool_with, words_in
from toolwire.errors import ModelError
from toolwire.messages.data import MAX_NESTING
from toolwire.model.model import Model
from toolwire.model.prompt.builder import CONVERSATIONS
from toolwire.model.prompt.schemas.tools import ShownTools, ToolFitter
from toolwire.model.template.jinja.renderer import JinjaRenderer
from toolwire.model.template.renderer import ProbeBudget
from toolwire.model.template.traced import Field

ASK = [says("user", "Go")]
MISREAD = sorted(SHARED.parent.glob("misread-templates/*.jinja"))
IN_TYPESCRIPT = KIMI_LIKE.replace("tools|tojson if tools", "(tools_ts_str or tools|tojson) if tools")


def listing(each_parameter, each_tool="{{ f.name }}: {{ f.description }}"):
    """A template that walks the parameters by hand."""
    return (
        "{% for t in tools or [] %}{% set f = t.function %}" + each_tool + "\n"
        "{% for name, p in f.parameters.properties.items() %}" + each_parameter + "\n{% endfor %}{% endfor %}" + CHATML
    )


FLAT = listing("- {{ name }} {{ p.type }}{{ '!' if name in f.parameters.required }} # {{ p.description }}")


def model_with(source):
    return Model.from_template(source, name="invented", format="hermes")


def gemma():
    return real_model(trl_template("gemma4"))


def text_of(model, schema):
    return prompt_of(model, ASK, [tool_with(schema)]).text


@pytest.fixture
def unfitted(monkeypatch):
    """Gives the text that the template itself makes of the tools."""

    def render(model, tools, **options):
        with monkeypatch.context() as patch:
            patch.setattr(ToolFitter, "fit", lambda self, definitions, options: ShownTools(definitions))
            patch.setattr(CONVERSATIONS, "capacity", 0)
            return prompt_of(model, ASK, tools, **options).text

    return render


@pytest.mark.parametrize("path", [*REAL_TEMPLATES, *MISREAD, *ABSENT_TEMPLATES], ids=lambda path: path.stem)
def test_no_real_template_loses_any_kind_of_schema(path, unfitted):
    try:
        model = real_model(path)
    except ModelError:
        if path not in MISREAD:
            raise
        pytest.skip("this template cannot be loaded")
    # One request holds all the kinds, each with words of its own.
    marked = [json.dumps(schema).replace('"W', f'"W{chr(97 + n)}') for n, schema in enumerate(SCHEMAS.values())]
    tools = [tool_with(json.loads(text.replace("/W", f"/W{chr(97 + n)}")), f"act{n}") for n, text in enumerate(marked)]
    prompt = prompt_of(model, ASK, tools)
    assert [word for word in words_in(tools) if word not in prompt.text] == []
    if not model._builder_for_tools.schema_losses():
        assert prompt.text == unfitted(model, tools)
    if prompt.notes:  # One of them sent all to the system prompt.
        for schema in SCHEMAS.values():
            assert [word for word in words_in(schema) if word not in text_of(model, schema)] == []


@pytest.mark.parametrize("kind", ["recursive root", "union at the root"])
def test_parameters_with_no_properties_are_not_taken_for_none(kind):
    model = model_with(
        "{% for t in tools or [] %}{% set f = t.function %}{{ f.name }} {{ f.description }} "
        "{{ f.parameters|tojson if f.parameters.properties }}{% endfor %}" + CHATML
    )
    prompt = prompt_of(model, ASK, [tool_with(SCHEMAS[kind])])
    assert [word for word in words_in(SCHEMAS[kind]) if word not in prompt.text] == []
    assert prompt.notes == []


@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize("name", ["gemma4", "gemma4_v2", "gptoss", "qwen3_coder_v2", "flat"])
def test_a_template_that_walks_schemas_shows_each_kind_itself(name, kind):
    model = model_with(FLAT) if name == "flat" else real_model(trl_template(name))
    given = copy.deepcopy(SCHEMAS[kind])
    prompt = prompt_of(model, ASK, [tool_with(given)])
    assert [word for word in words_in(given) if word not in prompt.text] == []
    assert prompt.notes == []
    assert given == SCHEMAS[kind]


@pytest.mark.parametrize("kind", ["$ref", "nullable enum", "const", "discriminated union", "bounds", "pointer"])
def test_these_kinds_are_lost_without_help(kind, unfitted):
    text = unfitted(gemma(), [tool_with(SCHEMAS[kind])])
    assert [word for word in words_in(SCHEMAS[kind]) if word not in text]


@pytest.mark.parametrize("name", ["gemma4", "gemma4_v2", "gptoss"])
def test_real_mcp_tools_keep_their_names_and_values(name):
    def words(schema):
        if isinstance(schema, list):
            return [word for each in schema for word in words(each)]
        if not isinstance(schema, dict):
            return []
        return [*schema.get("properties", ()), *map(str, schema.get("enum", ())), *words(list(schema.values()))]

    for tool in mcp_tools():
        prompt = prompt_of(real_model(trl_template(name)), ASK, [tool])
        assert [word for word in words(tool["inputSchema"]) if word not in prompt.text] == []
        assert prompt.notes == []


@pytest.mark.parametrize("name", ["gemma4", "gptoss", "qwen3_coder_v2"])
def test_a_schema_that_is_shown_whole_is_left_as_it_is(name, unfitted):
    model = real_model(trl_template(name))
    schema = of_zod(
        city=TEXT | {"title": "City", "description": "Where.", "minLength": 0},
        unit=TEXT | {"enum": ["c", "f"]},
        days={"type": "integer", "minimum": -(2**53 - 1), "maximum": 2**53 - 1},
        tags={"type": "array", "items": TEXT},
        points={"type": "array", "items": record(x={"type": "number"})},
        box=record(width={"type": "number"}, open={"type": "boolean"}),
    )
    tools = [tool_with(schema | {"title": "Arguments", "description": "Acts."})]
    assert prompt_of(model, ASK, tools).text == unfitted(model, tools)


def test_an_equal_spelling_comes_before_words():
    text = text_of(gemma(), SCHEMAS["nullable enum"]).replace('<|"|>', "'")
    assert "colour:{enum:['Wred','Wblue'],nullable:true,type:'STRING'}" in text


@pytest.mark.parametrize(
    ("schema", "line"),
    [
        ({"type": "integer", "description": "Size.", "minimum": 0}, "integer! # Size. (minimum: 0)"),
        ({"type": "boolean", "default": False, "title": "Flag"}, "boolean! # default: false"),
        (TEXT | {"pattern": r"^\d+$"}, r"string! # pattern: /^\d+$/"),
        (TEXT | {"format": "email", "pattern": "x" * 99}, 'string! # format: "email"'),
        ({"enum": ["a", "é"]}, 'string! # enum: ["a", "é"]'),
        ({"type": "array", "items": {"enum": [1, 2]}}, "array! # type: (1 | 2)[]"),
        (
            {"type": "array", "items": {"properties": {"a": TEXT | {"description": "Two\nlines."}, "b c": {}}}},
            'array! # type: {a?: string (Two lines.), "b c"?: any}[]',
        ),
        ({"anyOf": [record(a=TEXT), record(b=TEXT)]}, "object! # type: {a: string} | {b: string}"),
        ({"$ref": "#/$defs/Absent"}, "! # type: Absent"),
    ],
)
def test_what_cannot_be_shown_is_said_briefly(schema, line):
    assert f"- value {line}\n" in text_of(model_with(FLAT), of_zod(value=schema))


def test_a_recursive_schema_is_defined_once_by_name():
    text = text_of(model_with(FLAT), SCHEMAS["recursive model"])
    assert "act: Acts. (Tree = {Wlabel: string, Wchildren?: Tree[] (default: [])})\n" in text


def test_a_parameter_that_is_skipped_for_its_name_is_in_the_tools_description():
    model = model_with(listing("{% if name != 'secret' %}- {{ name }} {{ p|tojson }}{% endif %}"))
    text = text_of(model, {"properties": {"secret": {"type": "integer"}, "other": TEXT}})
    assert "act: Acts. (also takes secret?: integer)\n" in text


def test_words_go_to_the_nearest_description_that_is_shown():
    model = model_with(listing("- {{ name }} {{ p.type }} {{ f.parameters.required }}"))
    assert "act: Acts. (size: How many, maximum: 9)\n" in text_of(
        model, of_zod(size={"type": "integer", "description": "How many.", "maximum": 9})
    )


def test_with_no_description_to_stand_in_the_loss_is_reported():
    model = model_with(listing("- {{ name }} {{ p.type }} {{ f.parameters.required }}", "{{ f.name }}"))
    assert prompt_of(model, ASK, [tool_with(of_zod(size=TEXT))]).notes == []
    with pytest.warns(UserWarning, match="leaves out part of the schema of the tool 'act'"):
        model.render(ASK, [tool_with(SCHEMAS["bounds"])])


def test_a_list_that_is_cut_only_when_long_is_said_only_then():
    model = model_with(listing("- {{ name }} {{ p.type }} {{ p.enum[:3] if p.enum }} # {{ p.description }}"))
    assert "enum:" not in text_of(model, {"properties": {"value": TEXT | {"enum": ["Wa", "Wb", "Wc"]}}})
    assert '"Wd"]' in text_of(model, {"properties": {"value": TEXT | {"enum": ["Wa", "Wb", "Wc", "Wd"]}}})


def test_a_default_that_the_template_fails_on_is_said_in_words():
    model = model_with(listing("- {{ name }} {{ p.type }} {{ '=' + p.default if p.default }} # {{ p.description }}"))
    prompt = prompt_of(model, ASK, [tool_with({"properties": {"size": {"type": "integer", "default": 3}}})])
    assert "- size integer  # default: 3\n" in prompt.text
    assert prompt.notes == []


@pytest.mark.parametrize(
    ("size", "shown"),
    [
        ({"type": ["integer", "null"]}, '"size": {"type": "integer", "nullable": true}'),
        ({"type": ["integer", "null"], "enum": [1, None]}, '{"type": "integer", "enum": [1], "nullable": true}'),
        ({"type": ["integer", "string"], "enum": [1, "all"]}, '"size": {"enum": [1, "all"]}'),
        ({"type": ["integer", "string"]}, '"size": {"description": "type: integer | string"}'),
    ],
)
def test_a_template_that_prints_json_but_fails_on_a_list_of_types_still_lists_the_tools(size, shown):
    model = model_with(listing("{{ name + ': ' + p.type if p.type }}", each_tool="{{ f|tojson }}"))
    prompt = prompt_of(model, ASK, [tool_with({"properties": {"size": size}})])
    assert shown in prompt.text and prompt.notes == []


def test_an_optional_object_says_so_though_a_field_of_it_is_optional_too():
    inner = {"type": "object", "properties": {"count": {"type": ["integer", "null"]}}}
    text = text_of(real_model(trl_template("gptoss")), of_zod(place={"anyOf": [inner, {"type": "null"}]}))
    assert "// or null\nplace" in text and "count?: number | null" in text


def test_a_nullable_type_is_not_shown_as_a_list_of_pythons(unfitted):
    schema = of_zod(size={"type": ["integer", "null"]})
    assert "['INTEGER', 'NULL']" in unfitted(gemma(), [tool_with(schema)])
    assert 'size:{nullable:true,type:<|"|>INTEGER<|"|>}' in text_of(gemma(), schema)


def test_an_objects_keywords_are_not_shown_as_its_fields(unfitted):
    model = real_model(trl_template("gemma4_v2"))
    tools = [tool_with(of_zod(extra={"type": "object", "title": "Extra", "additionalProperties": True}))]
    assert "additionalProperties" in unfitted(model, tools)
    assert "additionalProperties" not in prompt_of(model, ASK, tools).text


def test_an_option_that_makes_the_template_print_json_leaves_schemas_alone(unfitted):
    model = model_with("{% if as_json %}{{ tools|tojson }}" + CHATML + "{% else %}" + FLAT + "{% endif %}")
    tools = [tool_with(SCHEMAS["$ref"])]
    assert prompt_of(model, ASK, tools, options={"as_json": True}).text == unfitted(
        model, tools, options={"as_json": True}
    )
    assert "Wstreet" in prompt_of(model, ASK, tools).text


def test_a_long_list_of_objects_is_not_left_as_any():
    text = text_of(real_model(shared_template("Apertus-8B")), SCHEMAS["list of objects"])
    assert "// type: {Wpath: string, Wold: string, Wnew: string (Wreplacement.)}[]\n" in text


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_schema_is_respelled_so_that_declarations_stay_in_typescript(kind):
    prompt = prompt_of(model_of(IN_TYPESCRIPT), ASK, [tool_with(SCHEMAS[kind])])
    assert prompt.text.startswith("# Tools")
    assert [word for word in words_in(SCHEMAS[kind]) if word not in prompt.text] == []
    assert prompt.notes == []


@pytest.mark.parametrize("kind", ["$ref", "nullable enum", "map of models", "recursive model", "pointer to the root"])
def test_what_typescript_declarations_show_is_left_as_it_is(kind, unfitted):
    schema = copy.deepcopy(SCHEMAS[kind])
    schema.get("$defs", {}).get("Address", {}).get("properties", {}).pop("Wfloor", None)  # Its bound is in a union.
    schema["properties"]["anything"] = {}
    model = model_of(IN_TYPESCRIPT)
    assert text_of(model, schema) == unfitted(model, [tool_with(schema)])


def test_tools_that_fall_back_to_json_are_left_as_they_are_with_a_note(unfitted):
    model = model_of(IN_TYPESCRIPT)
    tools = [tool_with(SCHEMAS["const"]), tool_with(of_zod(value={"not": TEXT}), "odd")]
    prompt = prompt_of(model, ASK, tools)
    assert prompt.text == unfitted(model, tools)
    assert ["gets JSON" in note and "'odd'" in note for note in prompt.notes] == [True]


def test_parameters_need_not_say_that_they_are_an_object():
    assert "Wcity?: string" in text_of(real_model(trl_template("gptoss")), {"properties": {"Wcity": TEXT}})


def test_the_descriptions_of_a_unions_branches_are_shown_once(unfitted):
    model = real_model(trl_template("gptoss"))
    union = {"oneOf": [TEXT | {"description": "Wname."}, {"type": "number", "description": "Wnumber."}]}
    assert text_of(model, of_zod(value=union)) == unfitted(model, [tool_with(of_zod(value=union))])
    text = text_of(model, of_zod(value=union | {"description": "Wtarget."}))
    assert [text.count(word) for word in ("Wtarget", "Wname", "Wnumber")] == [1, 1, 1]


def test_a_definition_is_copied_without_its_titles():
    assert "// Wcountry" not in text_of(real_model(trl_template("gptoss")), SCHEMAS["$ref"])


def test_rewritten_text_is_the_tools_and_is_guarded():
    schema = of_zod(value={"anyOf": [record(Wkey=TEXT | {"const": "<turn|>"}), TEXT]})
    prompt = prompt_of(gemma(), ASK, [tool_with(schema)])
    origins = [origin for text, origin in prompt.segments if "Wkey" in text]
    assert [(origin.field, origin.trusted) for origin in origins] == [(Field.TOOLS, False)]
    assert prompt.text.count("<turn|>") == text_of(gemma(), of_zod(value=TEXT)).count("<turn|>")


def test_a_prompt_does_not_depend_on_what_was_asked_before_or_at_once():
    source = trl_template("gemma4").read_text(encoding="utf-8")
    schemas = list(SCHEMAS.values())
    first, second = (Model.from_template(source, name="real") for _ in range(2))
    backwards = [text_of(first, schema) for schema in reversed(schemas)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda schema: text_of(second, schema), schemas * 2)) == backwards[::-1] * 2


class CountingRenderer(JinjaRenderer):
    renders = 0

    def render(self, *arguments):
        self.renders += 1
        return super().render(*arguments)


@pytest.mark.parametrize(("name", "most"), [("qwen3", 1), ("qwen3_coder", 1), ("llama3_1", 1), ("gemma4", 250)])
def test_probes_wait_for_tools_and_are_not_repeated(name, most):
    renderer = CountingRenderer(trl_template(name).read_text(encoding="utf-8"), {}, ProbeBudget())
    fitter = ToolFitter(renderer)
    assert renderer.renders == 0
    tools = [tool_with(schema) for schema in SCHEMAS.values() if "properties" in schema]
    fitter.fit(tools, {})
    made = renderer.renders
    fitter.fit(copy.deepcopy(tools), {})
    assert 0 < made == renderer.renders <= most


def test_the_losses_of_a_template_are_listed():
    assert {"$ref", "a nullable enum", "a bound"} <= set(gemma()._builder_for_tools.schema_losses())
    assert "a nested object" not in gemma()._builder_for_tools.schema_losses()
    assert real_model(trl_template("qwen3"))._builder_for_tools.schema_losses() == []
    assert model_of(CHATML)._builder_for_tools.schema_losses() == []


def linked(count, links):
    """Each definition refers to those that `links` gives for its number."""
    definitions = {
        f"D{n}": record(**{f"W{'x' * place}{n}": {"$ref": f"#/$defs/D{to}"} for place, to in enumerate(links(n))})
        for n in range(count)
    }
    return of_zod(start={"$ref": "#/$defs/D0"}) | {"$defs": definitions | {f"D{count}": record(Wend=TEXT)}}


@pytest.mark.parametrize(
    "schema",
    [
        linked(60, lambda n: [n + 1] * 2),
        linked(1500, lambda n: [n + 1]),
        linked(20, lambda n: range(21)),
    ],
    ids=["doubling", "a long chain", "each to each"],
)
def test_references_that_multiply_are_all_shown_at_about_their_own_size(schema):
    text = text_of(gemma(), schema)
    assert [name for each in schema["$defs"].values() for name in each["properties"] if name not in text] == []
    assert len(text) < 2 * len(json.dumps(schema))


def test_many_spellings_of_one_pointer_share_one_definition():
    spelled = ["".join(letters) for letters in product(*((letter, f"%{ord(letter):x}") for letter in "Definition"))]
    schema = of_zod(**{f"p{n}": {"$ref": f"#/$defs/{name}"} for n, name in enumerate(spelled)})
    assert text_of(gemma(), schema | {"$defs": {"Definition": record(**{"Wlong" * 99: TEXT})}}).count("Wlong") == 99


@pytest.mark.parametrize("wrap", [lambda inner: {"items": inner}, lambda inner: {"anyOf": [inner, {"type": "null"}]}])
def test_the_deepest_schema_that_is_allowed_is_shown(wrap):
    schema = TEXT | {"const": "Wbottom"}
    while json.dumps(schema).partition("Wbottom")[0].count("{") + json.dumps(schema).count("[") < MAX_NESTING - 6:
        schema = wrap(schema)
    assert "Wbottom" in text_of(gemma(), of_zod(value=schema))


@pytest.mark.parametrize(
    "odd",
    [
        *({"$ref": each} for each in ["", "#/", "#/nowhere", "#/required/9", "#/type", "other.json#/a", "#a", 5, []]),
        {"$ref": "#/properties/odd"},
        {"allOf": [{"$ref": "#/properties/odd"}, True, 5]},
        *({keyword: value} for keyword in ("type", "enum", "anyOf", "required") for value in (5, [], [[]], [{}], {})),
        *({"type": "object", "properties": value} for value in (5, [1], {"a": 5}, {"a": None}, {"": False})),
        {"type": "array", "items": [True, 5], "description": 5, "default": float("inf")},
    ],
    ids=json.dumps,
)
def test_a_broken_schema_does_not_hide_the_rest(odd):
    for model in gemma(), real_model(trl_template("gptoss")), model_with(FLAT):
        assert "Wred" in text_of(model, of_zod(odd=odd, colour={"anyOf": [{"enum": ["Wred"]}, {"type": "null"}]}))
