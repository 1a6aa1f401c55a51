// A table of figures. Columns marked `minor` give way on a narrow screen.

import { h } from "../core/dom.js";

/** Each column is { title, cell(row), numeric, minor, about }. The first one heads its row. */
export function table(columns, rows) {
  const marks = ({ numeric, minor }) => ({ "data-numeric": numeric, "data-minor": minor });
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((column) =>
          h("th", { scope: "col", title: column.about, ...marks(column) }, column.title),
        ),
      ),
    ),
    h(
      "tbody",
      rows.map((row) =>
        h(
          "tr",
          columns.map((column, place) =>
            h(
              place ? "td" : "th",
              { scope: place ? null : "row", ...marks(column) },
              column.cell(row),
            ),
          ),
        ),
      ),
    ),
  );
}
