"""An evaluation as one HTML file, which loads nothing and runs nothing."""

import base64
import io
from collections.abc import Sequence

import jinja2
from matplotlib.figure import Figure

from blocktag.evaluation.cross_validation import Evaluation
from blocktag.evaluation.plots import draw_plots
from blocktag.evaluation.summary import TITLES, Summary, figure, ranked_tags, stage_columns


def render_report(evaluation: Evaluation, summary: Summary, tables: Sequence[str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("blocktag.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template("report.html").render(
        summary=summary,
        tables=tables,
        titles=TITLES,
        columns=stage_columns(summary),
        tags=ranked_tags(summary),
        groups=evaluation.recipe.groups,
        selects=evaluation.selects,
        figure=figure,
        plots=[
            (title, text, _embedded(plot)) for title, text, plot in draw_plots(evaluation, summary)
        ],
    )


def _embedded(plot: Figure) -> str:
    picture = io.BytesIO()
    plot.savefig(picture, format="png", dpi=160)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
