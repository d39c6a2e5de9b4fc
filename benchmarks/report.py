"""The measurements as the summary, the table, the targets and the chart of docs/benchmarks.md."""

import math
import statistics

from benchmarks.parsers import COLUMNS, PEERS
from benchmarks.work import SIZES, job_for
from benchmarks.worker import LIMIT

_WORDS = {"none": "–", "wrong": "wrong", "slow": f"> {LIMIT} s"}
_COLOURS = {
    "floor": "#999999",
    "toolwire": "#0072b2",
    "vLLM": "#d55e00",
    "SGLang": "#009e73",
    "transformers": "#cc79a7",
}
_TYPICAL = {
    "Prose, µs a token": "prose",
    "A call of 200 B, µs a token": "200 B call",
    "A call with 16 KB of source code, µs a token": "16 KB",
    "A call with 1 MB of source code, µs a token": "1 MB",
    "A call with 128 KB, given whole, MB/s": "whole",
}
_STREAMED = {
    "prose and reasoning": ("prose", "reasoning"),
    "source code at 1 KB": ("1 KB",),
    "source code from 16 KB": ("16 KB", "128 KB", "1 MB"),
}


def _number(value):
    return f"{value:,.{max(0, 1 - math.floor(math.log10(value)))}f}"


def _cell(column, result):
    if isinstance(result, str):
        return _WORDS[result]
    return _number(SIZES["128 KB"] / 1e6 / result if column == "whole" else result * 1e6)


def markdown(lines):
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _typical(parsers, column, name):
    """The median of the formats. One on which the parser was too slow counts as slowest, and a wrong one not at all."""
    results = [row[column].get(name) for row in parsers.values()]
    seconds = [math.inf if result == "slow" else result for result in results if result not in ("wrong", "none")]
    if not seconds:
        return _WORDS["none"]
    median = statistics.median_low(seconds)
    return _cell(column, "slow" if median == math.inf else median)


def summary(results):
    names = ("toolwire", *PEERS)
    lines = [["Parsing", *names], ["---", *["--:"] * len(names)]]
    for label, column in _TYPICAL.items():
        lines.append([label, *(_typical(results["parsers"], column, name) for name in names)])
    return markdown(lines) + "\n\n" + "\n".join(f"- {line}" for line in _other_costs(results))


def _other_costs(results):
    streams, cost = next(iter(results["gateway"]["cpu"].items()))
    yield (
        f"**The gateway** takes {cost['gateway'] * 1e6:.0f} µs of CPU a token at {streams} streams. "
        f"A proxy that only copies bytes takes {cost['proxy'] * 1e6:.0f} µs."
    )
    rendering = results["rendering"]
    yield (
        f"**A new prompt** of 200 KB takes {rendering['toolwire'] * 1e3:.0f} ms from messages to ids. "
        f"Jinja and the tokenizer alone take {rendering['bare'] * 1e3:.0f} ms."
    )
    whole = results["conversations"]["whole"]
    yield (
        f"**A conversation** of 100 turns takes the gateway {whole['toolwire']:.2f} s in all. "
        f"vLLM's Rust front end takes {whole['vLLM']:.2f} s to make the same ids."
    )
    hermes = results["compiling"]["formats"]["hermes"]
    yield (
        f"**A grammar** for 50 new tools in `hermes` takes {_number(hermes['lark'])} s in llguidance and "
        f"{_number(hermes['xgrammar'])} s in xgrammar, until it gives its first mask."
    )
    loading = results["loading"]
    yield (
        f"**Loading a template** and choosing its format takes {_number(loading['median'])} s for the median of trl's "
        f"{loading['templates']}, and at most {_number(loading['most'])} s."
    )
    run_on = results["gateway"]["run-on"]
    yield (
        f"**A call that runs on** costs {run_on['gateway']} generated tokens behind the gateway, "
        f"and {run_on['proxy']:,} without it."
    )


def conversations(results):
    lines = [["CPU time", "toolwire", "vLLM's Rust front end", "Ratio"], ["---", "--:", "--:", "--:"]]
    whole = results["whole"]
    rows = {
        f"A conversation of 100 turns, up to {results['tokens']:,} tokens": whole,
        "The same, each of 32 that are interleaved": results["interleaved"],
        "The same, spread over 4 workers": whole | {"toolwire": whole["workers"]},
        "Its last turn alone, seen for the first time": results["cold"],
    }
    for label, row in rows.items():
        ours, theirs = row["toolwire"], row["vLLM"]
        lines.append([label, f"{_number(ours * 1e3)} ms", f"{_number(theirs * 1e3)} ms", f"{ours / theirs:.2f}×"])
    growth = [["One more turn in", "At 40 calls", "At 400 calls", "Ratio"], ["---", "--:", "--:", "--:"]]
    for name, turns in results["growth"].items():
        short, long = turns.values()
        growth.append([f"`{name}`", f"{_number(short * 1e3)} ms", f"{_number(long * 1e3)} ms", f"{long / short:.1f}×"])
    return f"{markdown(lines)}\n\n{markdown(growth)}"


def rollouts(results):
    lines = [["CPU time", *results], ["---", *["--:"] * len(results)]]
    lines.append(["A rollout of 50 turns", *(f"{_number(seconds * 1e3)} ms" for seconds in results.values())])
    return markdown(lines)


def grammars(results):
    lines = [["Seconds", "llguidance", "xgrammar"], ["---", "--:", "--:"]]
    lines.append(["A plain tag of the same schemas", "–", _number(results["plain"])])
    for format, row in results["formats"].items():
        lines.append([f"`{format}`", _number(row["lark"]), _number(row["xgrammar"])])
    return markdown(lines)


def table(parsers):
    heads = ["Format", "Parser", *(f"{name}, MB/s" if name == "whole" else name for name in COLUMNS)]
    lines = [heads, ["---", "---", *["--:"] * len(COLUMNS)]]
    for format, row in parsers.items():
        for name in ("floor", "toolwire", *PEERS):
            cells = [_cell(column, row[column].get(name, "none")) for column in COLUMNS]
            if set(cells) != {"–"}:
                cells = [f"**{cell}**" if name == "toolwire" else cell for cell in (name, *cells)]
                lines.append([f"`{format}`" if name == "floor" else "", *cells])
    return markdown(lines)


def _ratios(parsers, over, under, columns):
    cells = {(format, column): row[column] for format, row in parsers.items() for column in columns}
    timed = {place: cell for place, cell in cells.items() if {type(cell.get(over)), type(cell.get(under))} == {float}}
    return {place: cell[over] / cell[under] for place, cell in timed.items()}


def _parser_targets(parsers):
    faults = [column for row in parsers.values() for column, cell in row.items() if isinstance(cell["toolwire"], str)]
    if faults:
        raise SystemExit(f"toolwire gave no right result for: {faults}")
    for label, columns in _STREAMED.items():
        lead, floor = _ratios(parsers, "vLLM", "toolwire", columns), _ratios(parsers, "toolwire", "floor", columns)
        yield f"Streaming {label}, against vLLM", "10× or more", f"{min(lead.values()):.1f}×", min(lead.values()) >= 10
        yield "The same, against the floor", "3× or less", f"{max(floor.values()):.1f}×", max(floor.values()) <= 3
    for label, columns in ("streamed", [name for name in COLUMNS if name != "whole"]), ("whole", ["whole"]):
        ratios = {
            (*place, peer): ratio
            for peer in PEERS
            for place, ratio in _ratios(parsers, "toolwire", peer, columns).items()
        }
        lost = {place: ratio for place, ratio in ratios.items() if ratio > 1}
        worst = max(ratios, key=ratios.get)
        detail = f"{len(lost)} of {len(ratios)}; worst {ratios[worst]:.2f}× {worst[2]} (`{worst[0]}`, {worst[1]})"
        yield f"Cells in which a peer is faster, {label}", "none", detail, not lost
    speed = min(SIZES["128 KB"] / 1e6 / row["whole"]["toolwire"] for row in parsers.values())
    yield "Whole text, 128 KB of source code", "100 MB/s or more", f"{speed:.0f} MB/s", speed >= 100


def _other_targets(results):
    for kind, ratio in results["growth"].items():
        yield f"Cost a token at 1 MB over 16 KB: {kind}", "1.3× or less", f"{ratio:.2f}×", ratio <= 1.3
    for kind, ratio in results["memory"].items():
        yield f"Peak memory over the text's: {kind}", "4× or less", f"{ratio:.1f}×", ratio <= 4
    timed = [
        ("`import toolwire`", results["starting"]["import"], 50),
        ("`from toolwire import Parser`, which loads the catalog and the parser", results["starting"]["parser"], 50),
        ("`toolwire parse --format`, from start to exit", results["starting"]["command"], 200),
        *(
            (f"Building a `{syntax}` grammar for 50 tools", seconds, 20)
            for syntax, seconds in results["grammars"].items()
        ),
    ]
    for label, seconds, limit in timed:
        yield label, f"under {limit} ms", f"{seconds * 1e3:.0f} ms", seconds * 1e3 < limit
    gateway = results["gateway"]
    pairs = [
        (f"Gateway CPU a token, {streams} streams, over the proxy's", cost["gateway"], cost["proxy"], 1e6, "µs", 1.2)
        for streams, cost in gateway["cpu"].items()
    ]
    rendering = results["rendering"]
    pairs.append(
        ("A new 200 KB prompt, over bare render and tokenize", rendering["toolwire"], rendering["bare"], 1e3, "ms", 1.5)
    )
    for label, ours, bare, scale, unit, limit in pairs:
        measured = f"{ours / bare:.2f}× ({ours * scale:.0f} and {bare * scale:.0f} {unit})"
        yield label, f"{limit}× or less", measured, ours / bare <= limit
    before, after = (size / 2**20 for size in gateway["memory"])
    yield (
        "Gateway memory before and after 10,000 requests",
        "flat",
        f"{before:.1f} and {after:.1f} MiB",
        after < before * 1.05,
    )
    run_on = gateway["run-on"]
    measured = f"{run_on['gateway']} with toolwire, {run_on['proxy']:,} without"
    label = f"Tokens generated for an OLMo call of {run_on['call']} that runs on"
    yield label, "a few more at most", measured, run_on["gateway"] <= run_on["call"] + 5


def _conversation_targets(results):
    conversations = results["conversations"]
    whole, cold = conversations["whole"], conversations["cold"]
    compiling = results["compiling"]
    ours, *peers = results["rollouts"].values()
    ratios = [
        ("A conversation, over the Rust front end's", whole["toolwire"] / whole["vLLM"], 1),
        ("One of 32 that are interleaved, over one alone", _relative(conversations["interleaved"], whole), 1.5),
        ("One over 4 workers, over one in a single worker", whole["workers"] / whole["toolwire"], 1.5),
        ("A last turn that is new, over the Rust front end's", cold["toolwire"] / cold["vLLM"], 3),
        ("A turn at 400 calls over one at 40", max(_growth(turns) for turns in conversations["growth"].values()), 12),
        ("A rollout, over the faster peer's", ours / min(peers), 1),
        ("xgrammar on `hermes`, over a plain tag", compiling["formats"]["hermes"]["xgrammar"] / compiling["plain"], 3),
    ]
    for label, ratio, limit in ratios:
        yield label, f"{limit}× or less", f"{ratio:.2f}×", ratio <= limit
    half, full = (size / 2**20 for size in conversations["memory"])
    label = "Gateway memory after 5,000 and 10,000 conversations"
    yield label, "flat", f"{half:.1f} and {full:.1f} MiB", full < half * 1.05
    call = results["parsers"]["hermes"]["200 B call"]["toolwire"] * len(job_for("hermes", "small call", 0).pieces)
    yield "Building a parser and streaming a `hermes` call of 200 B", "75 µs", f"{call * 1e6:.0f} µs", call <= 75e-6


def _relative(one, other):
    """Each is taken over the peer's, since they were measured minutes apart."""
    return one["toolwire"] / one["vLLM"] / (other["toolwire"] / other["vLLM"])


def _growth(turns):
    short, long = turns.values()
    return long / short


def targets(results):
    rows = [*_parser_targets(results["parsers"]), *_other_targets(results), *_conversation_targets(results)]
    lines = [
        f"- {label}: **{measured}**. The target is {target}{'' if met else ', **missed**'}."
        for label, target, measured, met in rows
    ]
    return "\n".join(lines)


def chart(parsers, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.5), layout="constrained")
    panels = figure.subplots(2, math.ceil(len(parsers) / 2), sharex=True, sharey=True, squeeze=False).flat
    for panel, (format, row) in zip(panels, parsers.items(), strict=False):
        for name, colour in _COLOURS.items():
            costs = [cost * 1e6 if isinstance(cost := row[size].get(name), float) else math.nan for size in SIZES]
            panel.plot(
                list(SIZES), costs, marker="o", color=colour, label=name, linewidth=2.5 if name == "toolwire" else 1.2
            )
        panel.set(title=format, yscale="log")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.supxlabel(f"Size of one string argument. A line ends where one pass took over {LIMIT} s or was wrong.")
    figure.supylabel("CPU microseconds a token")
    figure.savefig(path, dpi=100)
