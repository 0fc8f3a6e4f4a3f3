"""The report as one HTML page that needs no other file and no network."""

import base64

import jinja2

from processing.evaluation import Evaluation
from processing.report import plots, wording
from processing.report.summary import Summary


def environment() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {
        "percent": wording.percent,
        "decimal": wording.decimal,
        "degrees": wording.degrees,
        "thousands": "{:,}".format,
        "data_url": _data_url,
    }
    return pages


def _data_url(image: bytes, media_type: str = "image/svg+xml") -> str:
    return f"data:{media_type};base64,{base64.b64encode(image).decode()}"


def render_page(evaluation: Evaluation, summary: Summary, title: str) -> str:
    several_angles = len(evaluation.at_angle) > 1
    return (
        environment()
        .get_template("report.html.j2")
        .render(
            title=title,
            s=summary,
            visit_titles=wording.VISIT_TITLES,
            histograms=plots.histograms(evaluation),
            distance_by_angle=plots.distance_by_angle(evaluation) if several_angles else None,
            trade_offs={
                kind: plots.trade_offs(evaluation, genuine)
                for kind, genuine in evaluation.visit_kinds.items()
                if evaluation.by_visit[kind].overall.eer is not None
            },
        )
    )
