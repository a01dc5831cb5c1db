"""The figures as one page, with charts."""

import base64
import io
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from . import latent, targets
from .figures import Json
from .modes import MODES, PLAIN

_GREY, _BLUE, _PALE = "#8a919c", "#2563c9", "#c5d6f2"


def render(results: Json) -> str:
    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters["estimate"] = estimate
    page = pages.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    chart = base64.b64encode(_charts(results["modes"])).decode()
    return page.render(results, targets=targets.judge(results), chart=chart, about=MODES, way_names=latent.WAYS)


def estimate(interval: Json, form: str = ",.0f") -> str:
    return f"{interval['mean']:{form}}" + ("" if interval["margin"] is None else f" ± {interval['margin']:{form}}")


def _charts(modes: Json) -> bytes:
    figure = Figure(figsize=(11, 6), layout="constrained")
    wire, prompt, correct, time = figure.subplots(2, 2, gridspec_kw={"hspace": 0.1}).flat
    _bars(wire, modes, "wire_tokens", "Wire tokens a task (pale: fetched)", ",.0f")
    fetched = [mode["fetched_tokens"]["mean"] for mode in modes.values()]
    wire.barh(list(modes), fetched, color=_PALE)
    _bars(prompt, modes, "prompt_tokens", "Prompt tokens a task", ",.0f")
    _bars(correct, modes, "correct", "Correct answers", ".0%")
    correct.xaxis.set_major_formatter(PercentFormatter(1))
    correct.set_xticks([0, 0.25, 0.5, 0.75, 1])
    for rank, marker in {"p50": "o", "p90": "|", "p99": "x"}.items():
        times = [mode["ms"][rank] for mode in modes.values()]
        time.plot(times, list(modes), marker, color=_BLUE, label=rank.upper())
    time.set(xscale="log", title="Milliseconds a task")
    time.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    time.legend(frameon=False)
    for axes in figure.axes:
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return image.getvalue()


def _bars(axes: Axes, modes: Json, measure: str, title: str, form: str) -> None:
    means = [mode[measure]["mean"] for mode in modes.values()]
    margins = [mode[measure]["margin"] or 0 for mode in modes.values()]
    bars = axes.barh(list(modes), means, xerr=margins, color=[_GREY if name in PLAIN else _BLUE for name in modes])
    axes.bar_label(bars, [f"{mean:{form}}" for mean in means], padding=4)
    axes.margins(x=0.1)
    axes.set(title=title, xlim=(0, None))
