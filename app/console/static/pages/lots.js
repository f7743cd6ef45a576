// A task's lots, by their last scan.

import { get, taskPath } from "../api.js";
import { filterForm, menuField, searchField } from "../history/filters.js";
import { lotTable } from "../history/lot-list.js";
import { t } from "../language.js";
import { pageAddress } from "../navigation.js";
import { modelWarning } from "../parts/badges.js";
import { orAll, pickerField } from "../parts/forms.js";
import { card, tabbedHeading } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pager } from "../parts/tables.js";
import { chooseTask, knownNames } from "../parts/tasks.js";

export async function lotsPage({ task: asked, search, product, state, cursor }) {
  const { model, picker } = await chooseTask(asked);
  const { task } = model;
  const products = knownNames(task).then((names) => names.products);
  const query = { search, product, cursor, limit: 50 };
  const { items, next } = await (state === "held"
    ? get("lots/held", { ...query, task })
    : get(taskPath(task, "/lots"), query));
  const filtered = Boolean(search || product || state);
  const nothing = filtered
    ? empty(t("No lot matches."), t("Clear a filter to see more."))
    : empty(
        t("No lots yet."),
        t("Name the lot when you measure, and its samples are gathered here."),
      );
  return [
    tabbedHeading("lots", picker),
    modelWarning(model),
    filterForm({
      fields: [
        searchField("search", search, t("Lot")),
        pickerField(t("Product"), "product", products, { value: product }),
        menuField(t("State"), "state", orAll([["held", t("Held")]]), state),
      ],
      cleared: filtered && pageAddress("lots", { task }),
    }),
    card(null, items.length ? lotTable(items) : nothing, pager(next)),
  ];
}
